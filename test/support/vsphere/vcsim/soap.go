package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

type answer = httptest.ResponseRecorder

const envelope = `<?xml version="1.0" encoding="UTF-8"?>
<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<soapenv:Body>%s</soapenv:Body>
</soapenv:Envelope>`

// govmomi's own type would leave out each false.
type HasPrivilegeOnEntityResponse struct {
	Returnval []bool `xml:"returnval"`
}

var sessions = map[string]bool{}

// These go to govmomi's simulator as they are.
var passedOn = map[string]bool{
	"RetrieveServiceContent": true, "CurrentTime": true, "Login": true, "Logout": true,
	"FindByInventoryPath": true, "FindChild": true, "FindByUuid": true,
}

func nameOf(value any) string { return reflect.Indirect(reflect.ValueOf(value)).Type().Name() }

func encode(value any, name string, attributes ...xml.Attr) string {
	var out strings.Builder
	start := xml.StartElement{Name: xml.Name{Space: "urn:vim25", Local: name}, Attr: attributes}
	must(0, xml.NewEncoder(&out).EncodeElement(value, start))
	return out.String()
}

func soapAnswer(status int, body string) *answer {
	given := httptest.NewRecorder()
	given.Header().Set("Content-Type", "text/xml; charset=utf-8")
	given.WriteHeader(status)
	fmt.Fprintf(given, envelope, body)
	return given
}

func respond(response any) *answer { return soapAnswer(200, encode(response, nameOf(response))) }

func (told *report) refuse(cause fault, message string) *answer {
	kind := nameOf(cause)
	told.Error, told.IsWrite = kind+": "+message, false
	var text strings.Builder
	must(0, xml.EscapeText(&text, []byte(message)))
	detail := encode(cause, kind+"Fault", xml.Attr{Name: xml.Name{Local: "xsi:type"}, Value: kind})
	const form = "<soapenv:Fault><faultcode>ServerFaultCode</faultcode><faultstring>%s</faultstring><detail>%s</detail></soapenv:Fault>"
	return soapAnswer(500, fmt.Sprintf(form, text.String(), detail))
}

func passOn(handle http.HandlerFunc, r *http.Request, body []byte) *answer {
	given := httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(body))
	handle(given, r)
	return given
}

// api.ts sends its settings with each request.
func setting(r *http.Request, name string) int {
	value, _ := strconv.Atoi(r.Header.Get(name))
	return value
}

func serveSOAP(r *http.Request, body []byte, told *report) *answer {
	if err := checkWire(body); err != nil {
		return told.refuse(new(types.InvalidRequest), err.Error())
	}
	method, err := simulator.UnmarshalBody(types.TypeFunc(), body)
	if err != nil {
		return told.refuse(new(types.InvalidRequest), err.Error())
	}
	session := ""
	if cookie, err := r.Cookie(soap.SessionCookieName); err == nil && sessions[cookie.Value] {
		session = cookie.Value
	} else {
		r.Header.Del("Cookie")
	}
	if session == "" || passedOn[method.Name] {
		return serveAsItIs(r, body, method, session, told)
	}
	if gone := firstMissing(reflect.ValueOf(method.Body)); gone != nil && !strings.HasPrefix(method.Name, "RetrieveProp") {
		cause := &types.ManagedObjectNotFound{Obj: *gone}
		return told.refuse(cause, messageOf(cause))
	}
	told.Object, told.Needs = pathOf(method.This), needsOf(method)
	if told.Denied = firstUnmet(told.Needs); told.Denied != nil {
		cause := &types.NoPermission{Object: told.Denied.on, PrivilegeId: told.Denied.Privilege}
		return told.refuse(cause, messageOf(cause))
	}
	told.IsWrite = len(told.Needs) > 0
	response, cause := carryOut(r, method, session)
	if cause != nil {
		return told.refuse(cause, messageOf(cause))
	}
	return respond(response)
}

func serveAsItIs(r *http.Request, body []byte, method *simulator.Method, session string, told *report) *answer {
	given := passOn(service.ServeSDK, r, body)
	given.Header().Set("Content-Type", "text/xml; charset=utf-8")
	if given.Code != 200 && method.Name == "Login" {
		return told.refuse(new(types.InvalidLogin), "Cannot complete login due to an incorrect user name or password.")
	}
	if given.Code != 200 && session == "" {
		cause := types.NoPermission{Object: method.This, PrivilegeId: "System.View"}
		return told.refuse(&types.NotAuthenticated{NoPermission: cause}, "The session is not authenticated.")
	}
	for _, cookie := range given.Result().Cookies() {
		sessions[cookie.Value] = true
	}
	if method.Name == "Logout" {
		delete(sessions, session)
	}
	return given
}

func carryOut(r *http.Request, method *simulator.Method, session string) (any, fault) {
	late := lateness{time.Duration(setting(r, "X-Task-Ms")) * time.Millisecond, r.Header.Get("X-Task-Fault")}
	later := func(id string, work func() fault) ref {
		return late.start(method, id, func() (types.AnyType, fault) { return nil, work() })
	}
	vm, _ := simulator.Map.Get(method.This).(*simulator.VirtualMachine)
	switch request := method.Body.(type) {
	case *types.RetrievePropertiesEx:
		result, cause := retrieve(request, session, setting(r, "X-Page-Size"))
		return types.RetrievePropertiesExResponse{Returnval: result}, cause
	case *types.ContinueRetrievePropertiesEx:
		result, cause := nextPage(request.Token, session)
		return types.ContinueRetrievePropertiesExResponse{Returnval: result}, cause
	case *types.HasPrivilegeOnEntity:
		if request.SessionId != session {
			return HasPrivilegeOnEntityResponse{Returnval: make([]bool, len(request.PrivId))}, nil
		}
		var held []bool
		for _, privilege := range request.PrivId {
			held = append(held, isGranted(request.Entity, privilege))
		}
		return HasPrivilegeOnEntityResponse{Returnval: held}, nil
	case *types.CreateFolder:
		made, cause := createFolder(request.This, request.Name)
		return types.CreateFolderResponse{Returnval: made}, cause
	case *types.Destroy_Task:
		return types.Destroy_TaskResponse{Returnval: later("destroy", func() fault { return destroy(request.This) })}, nil
	}
	if vm != nil {
		switch request := method.Body.(type) {
		case *types.CloneVM_Task:
			return types.CloneVM_TaskResponse{Returnval: late.start(method, "clone", beginClone(vm, request, late))}, nil
		case *types.ReconfigVM_Task:
			task := later("reconfigure", func() fault { return reconfigure(vm, request.Spec) })
			return types.ReconfigVM_TaskResponse{Returnval: task}, nil
		case *types.PowerOnVM_Task:
			return types.PowerOnVM_TaskResponse{Returnval: later("powerOn", func() fault { return power(vm, true) })}, nil
		case *types.PowerOffVM_Task:
			return types.PowerOffVM_TaskResponse{Returnval: later("powerOff", func() fault { return power(vm, false) })}, nil
		case *types.ShutdownGuest:
			return types.ShutdownGuestResponse{}, shutDown(vm)
		}
	}
	return nil, &types.MethodNotFound{Receiver: method.This, Method: method.Name}
}

// The first object that a request refers to and that does not exist.
func firstMissing(value reflect.Value) *ref {
	var parts []reflect.Value
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		parts = append(parts, value.Elem())
	case reflect.Slice:
		for i := 0; i < value.Len(); i++ {
			parts = append(parts, value.Index(i))
		}
	case reflect.Struct:
		if one, isRef := value.Interface().(ref); isRef && simulator.Map.Get(one) == nil {
			return &one
		}
		for i := 0; i < value.NumField() && value.Type().Field(i).IsExported(); i++ {
			parts = append(parts, value.Field(i))
		}
	}
	for _, part := range parts {
		if gone := firstMissing(part); gone != nil {
			return gone
		}
	}
	return nil
}
