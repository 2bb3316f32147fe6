package main

import (
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

type remainder struct {
	objects []types.ObjectContent
	size    int
}

// By session and token.
var remainders = map[string]remainder{}

func retrieve(request *types.RetrievePropertiesEx, session string, pageSize int) (*types.RetrieveResult, fault) {
	// The tasks that this front gives to govmomi's simulator are nobody else's business.
	simulator.Map.Get(*inner.ServiceContent.TaskManager).(*simulator.TaskManager).RecentTask = append([]ref{}, recentTasks...)
	response, err := methods.RetrievePropertiesEx(ctx, inner, request)
	if err != nil {
		return nil, faultIn(err)
	}
	objects := response.Returnval.Objects
	for i, found := range objects {
		if len(found.MissingSet) > 0 {
			return nil, found.MissingSet[0].Fault.Fault
		}
		if beingCloned[found.Obj] {
			objects[i].PropSet = filter(found.PropSet, func(one types.DynamicProperty) bool {
				return !strings.HasPrefix(strings.TrimPrefix(one.Name, "summary."), "config")
			})
		}
	}
	if len(objects) == 0 {
		return nil, nil
	}
	if most := int(request.Options.MaxObjects); most > 0 && most < pageSize {
		pageSize = most
	}
	page := pageOf(remainder{objects, pageSize}, session)
	return &page, nil
}

func pageOf(rest remainder, session string) types.RetrieveResult {
	if len(rest.objects) <= rest.size {
		return types.RetrieveResult{Objects: rest.objects}
	}
	token := uuid.New().String()
	remainders[session+token] = remainder{rest.objects[rest.size:], rest.size}
	return types.RetrieveResult{Token: token, Objects: rest.objects[:rest.size]}
}

// A token serves once.
func nextPage(token, session string) (types.RetrieveResult, fault) {
	rest, isKnown := remainders[session+token]
	if !isKnown {
		return types.RetrieveResult{}, &types.InvalidArgument{InvalidProperty: "token"}
	}
	delete(remainders, session+token)
	return pageOf(rest, session), nil
}

func filter[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}
