package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"strings"

	"github.com/vmware/govmomi/simulator"
	vapi "github.com/vmware/govmomi/vapi/simulator"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25/types"
)

type tagService interface {
	http.Handler
	AttachedTags(ref) ([]types.VslmTagEntry, fault)
	DetachTag(ref, types.VslmTagEntry) fault
}

const sessionName = "vmware-api-session-id"

var (
	tagging      tagService
	categories   map[string]*tags.Category
	allTags      map[string]*tags.Tag
	restSessions = map[string]bool{}
	// For what is done by hand.
	ownSession string
)

func openTags() {
	_, handler := vapi.New(service.Listen, nil)
	tagging = handler.(tagService)
	records := reflect.ValueOf(handler).Elem()
	categories = records.FieldByName("Category").Interface().(map[string]*tags.Category)
	allTags = records.FieldByName("Tag").Interface().(map[string]*tags.Tag)
	signIn := httptest.NewRequest("POST", "/rest/com/vmware/cis/session", nil)
	signIn.SetBasicAuth("administrator", "any")
	ownSession = valueIn(passOn(tagging.ServeHTTP, signIn, nil)).(string)
}

func valueIn(given *answer) any {
	var body struct{ Value any }
	_ = json.Unmarshal(given.Body.Bytes(), &body)
	return body.Value
}

func tagNamesOn(one ref) []string {
	names := []string{}
	attached, _ := tagging.AttachedTags(one)
	for _, tag := range attached {
		names = append(names, tag.ParentCategoryName+"/"+tag.TagName)
	}
	return names
}

func detachTags(one ref) {
	attached, _ := tagging.AttachedTags(one)
	for _, tag := range attached {
		tagging.DetachTag(one, tag)
	}
}

func jsonAnswer(status int, body record) *answer {
	given := httptest.NewRecorder()
	given.Header().Set("Content-Type", "application/json")
	given.WriteHeader(status)
	must(0, json.NewEncoder(given).Encode(body))
	return given
}

func (told *report) refuseREST(status int, kind, message string) *answer {
	told.Error, told.IsWrite = kind+": "+message, false
	messages := []record{{"id": "vapi." + kind, "default_message": message, "args": []string{}}}
	return jsonAnswer(status, record{"type": "com.vmware.vapi.std.errors." + kind, "value": record{"messages": messages}})
}

type taggingRequest struct {
	Object *struct{ Type, ID string } `json:"object_id"`
	Create *struct {
		Name, Description, Cardinality *string
		Category                       string    `json:"category_id"`
		Types                          *[]string `json:"associable_types"`
	} `json:"create_spec"`
}

// By method, service and action. Those that need nothing only read.
var taggingPrivileges = map[string]string{
	"POST category ": "CreateCategory", "DELETE category ": "DeleteCategory", "PATCH category ": "EditCategory",
	"POST tag ": "CreateTag", "DELETE tag ": "DeleteTag", "PATCH tag ": "EditTag",
	"POST tag-association attach": "AttachTag", "POST tag-association detach": "AttachTag",
	"GET category ": "", "GET tag ": "", "POST tag list-tags-for-category": "",
	"POST tag-association list-attached-objects": "", "POST tag-association list-attached-objects-on-tags": "",
	"POST tag-association list-attached-tags": "", "POST tag-association list-attached-tags-on-objects": "",
}

func serveSession(r *http.Request, session string) *answer {
	given := passOn(tagging.ServeHTTP, r, nil)
	if made, isNew := valueIn(given).(string); isNew {
		restSessions[made] = true
	} else if r.Method == "DELETE" {
		delete(restSessions, session)
	}
	return given
}

func serveREST(r *http.Request, body []byte, told *report) *answer {
	isByHand, action := r.Header.Get("X-By-Hand") != "", r.URL.Query().Get("~action")
	isSession := r.URL.Path == "/rest/com/vmware/cis/session"
	session := r.Header.Get(sessionName)
	if cookie, err := r.Cookie(sessionName); err == nil {
		session = either(session, cookie.Value)
	}
	isKnown := restSessions[session] || isByHand
	if isSession && r.Method == "POST" && action == "" {
		user, password, _ := r.BasicAuth()
		right, _ := service.Listen.User.Password()
		isKnown = user == service.Listen.User.Username() && password == right
	}
	if !isKnown {
		return told.refuseREST(401, "unauthenticated", "Authentication required.")
	} else if isSession {
		return serveSession(r, session)
	} else if isByHand {
		r.Header.Set(sessionName, ownSession)
	}

	kind, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/rest/com/vmware/cis/tagging/"), "/id:")
	privilege, isSimulated := taggingPrivileges[r.Method+" "+kind+" "+action]
	var request taggingRequest
	if !isSimulated {
		return told.refuseREST(404, "operation_not_found", r.Method+" "+r.URL.String()+" is not simulated.")
	} else if len(body) == 0 {
		body = []byte("{}")
	} else if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") || json.Unmarshal(body, &request) != nil {
		return told.refuseREST(400, "invalid_request", "The body is not JSON.")
	}
	isCategory := kind == "category" || action == "list-tags-for-category"
	if id != "" && (isCategory && categories[id] == nil || !isCategory && allTags[id] == nil) {
		return told.refuseREST(404, "not_found", "Tagging object "+id+" not found")
	}
	if privilege != "" {
		if refusal := checkTagging(privilege, id, request, isByHand, told); refusal != nil {
			return refusal
		}
	}
	given := passOn(tagging.ServeHTTP, r, body)
	if strings.Contains(given.Body.String(), "errors.already_exists") {
		return told.refuseREST(400, "already_exists", "The "+path.Base(kind)+" already exists.")
	} else if given.Code != 200 {
		return told.refuseREST(given.Code, "invalid_argument", given.Body.String())
	} else if value := valueIn(given); value != nil {
		return jsonAnswer(200, record{"value": value})
	} else if privilege == "" {
		return jsonAnswer(200, record{"value": []string{}})
	}
	return given
}

func checkTagging(privilege, id string, request taggingRequest, isByHand bool, told *report) *answer {
	told.IsWrite, told.Needs = true, []need{needOn(inner.ServiceContent.RootFolder, "InventoryService.Tagging."+privilege)}
	spec := request.Create
	if strings.HasPrefix(privilege, "Create") && (spec == nil || spec.Name == nil || spec.Description == nil) {
		return told.refuseREST(400, "invalid_argument", "create_spec needs a name and a description.")
	}
	switch privilege {
	case "CreateCategory":
		if spec.Types == nil || spec.Cardinality == nil || !contains([]string{"SINGLE", "MULTIPLE"}, *spec.Cardinality) {
			return told.refuseREST(400, "invalid_argument", "create_spec needs a cardinality and associable_types.")
		}
	case "CreateTag":
		if categories[spec.Category] == nil {
			return told.refuseREST(404, "not_found", "Tagging object "+spec.Category+" not found")
		}
	case "AttachTag":
		if request.Object == nil || id == "" {
			return told.refuseREST(400, "invalid_argument", "A tag and an object_id are needed.")
		}
		target := ref{Type: request.Object.Type, Value: request.Object.ID}
		if simulator.Map.Get(target) == nil {
			return told.refuseREST(403, "unauthorized", "Unable to authorize user")
		}
		told.Object, told.Needs = pathOf(target), append(told.Needs, needOn(target, "InventoryService.Tagging.ObjectAttachable"))
		if problem := whyNotAttachable(allTags[id], target); problem != "" {
			return told.refuseREST(400, "invalid_argument", problem)
		}
	}
	if told.Denied = firstUnmet(told.Needs); told.Denied != nil && !isByHand {
		// Unlike SOAP's refusal, it names no privilege.
		return told.refuseREST(403, "unauthorized", "Unable to authorize user")
	}
	return nil
}

func whyNotAttachable(tag *tags.Tag, target ref) string {
	category := categories[tag.CategoryID]
	allowed := category.AssociableTypes
	if len(allowed) > 0 && !contains(allowed, target.Type) && !contains(allowed, "urn:vim25:"+target.Type) {
		return "The category cannot be associated with a " + target.Type
	}
	attached, _ := tagging.AttachedTags(target)
	for _, other := range attached {
		if category.Cardinality == "SINGLE" && other.ParentCategoryName == category.Name && other.TagName != tag.Name {
			return "Tagging cardinality violation"
		}
	}
	return ""
}
