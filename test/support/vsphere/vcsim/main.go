// govmomi's vCenter simulator, with a front that is as strict as vCenter's documentation where that one is lax.
// It prints its address, then a line after each change, and ends with its input. Only api.ts talks to it.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/types"
)

type (
	ref   = types.ManagedObjectReference
	fault = types.BaseMethodFault
)

var (
	// Held for every request and every task's end, so the records are read and written directly.
	turn    sync.Mutex
	service *simulator.Service
	// Calls govmomi's simulator with no front between.
	inner *vim25.Client
	ctx   = context.Background()
)

// What api.ts is told of a request, in a header of the answer.
type report struct {
	Object  string `json:"object,omitempty"`
	IsWrite bool   `json:"isWrite"`
	Needs   []need `json:"needs,omitempty"`
	Denied  *need  `json:"denied,omitempty"`
	Error   string `json:"error,omitempty"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func changed() { fmt.Println("changed") }

func inTurn(handle func(*http.Request, []byte, *report) *answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, told := must(io.ReadAll(r.Body)), new(report)
		turn.Lock()
		defer turn.Unlock()
		given := handle(r, body, told)
		for name, values := range given.Header() {
			w.Header()[name] = values
		}
		w.Header().Set("X-Report", url.PathEscape(string(must(json.Marshal(told)))))
		w.WriteHeader(given.Code)
		_, _ = w.Write(given.Body.Bytes())
		if told.IsWrite {
			changed()
		}
	}
}

func main() {
	model := simulator.VPX()
	defer model.Remove()
	furnish(model)
	service.Listen = &url.URL{User: url.UserPassword(os.Getenv("VCSIM_USER"), os.Getenv("VCSIM_PASSWORD"))}
	service.RegisterSDK(simulator.Map)
	openTags()
	go endTasks()

	mux := http.NewServeMux()
	mux.Handle("/sdk", inTurn(serveSOAP))
	mux.HandleFunc("/sdk/vimServiceVersions.xml", service.ServiceVersions)
	mux.Handle("/rest/", inTurn(serveREST))
	mux.Handle("/by-hand/", inTurn(serveByHand))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr())
	go func() { log.Print(http.Serve(listener, mux)) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}
