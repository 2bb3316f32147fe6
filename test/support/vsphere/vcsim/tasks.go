package main

import (
	"fmt"
	"reflect"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// How long a task runs, and the name of the fault that it is to end with instead of doing its work.
type lateness struct {
	duration  time.Duration
	faultName string
}

type runningTask struct {
	*simulator.Task
	end time.Time
}

var (
	running     = make(chan runningTask, 10000)
	recentTasks []ref
	unfinished  int
)

// The work is done at the task's end. Tasks end in the order of their starts.
func (late lateness) start(method *simulator.Method, id string, work func() (types.AnyType, fault)) ref {
	task := simulator.CreateTask(method.This, id, func(*simulator.Task) (types.AnyType, fault) {
		if kind, isKnown := types.TypeFunc()(late.faultName); isKnown {
			return nil, reflect.New(kind).Interface().(fault)
		}
		if id != "clone" && simulator.Map.Get(method.This) == nil {
			return nil, &types.ManagedObjectNotFound{Obj: method.This}
		}
		return work()
	})
	task.Info.Name, task.Info.EntityName = method.Name, entityOf(method.This).Name
	task.Info.Reason = &types.TaskReasonUser{UserName: service.Listen.User.Username()}
	task.Info.State = types.TaskInfoStateRunning
	recentTasks = append(recentTasks, task.Self)
	unfinished++
	running <- runningTask{task, time.Now().Add(late.duration)}
	return task.Self
}

func endTasks() {
	for task := range running {
		time.Sleep(time.Until(task.end))
		turn.Lock()
		task.Run()
		if failure := task.Info.Error; failure != nil {
			failure.LocalizedMessage = messageOf(failure.Fault)
		}
		unfinished--
		changed()
		turn.Unlock()
	}
}

// Of a task of govmomi's simulator, which has ended by the time that it is returned.
func outcome(started *object.Task, err error) (types.AnyType, fault) {
	if err != nil {
		return nil, faultIn(err)
	}
	info := simulator.Map.Get(started.Reference()).(*simulator.Task).Info
	if info.Error != nil {
		return nil, info.Error.Fault
	}
	return info.Result, nil
}

func faultIn(err error) fault { return soap.ToSoapFault(err).VimFault().(fault) }

func messageOf(cause fault) string {
	switch cause := cause.(type) {
	case *types.NoPermission:
		return "Permission to perform this operation was denied."
	case *types.ManagedObjectNotFound:
		return fmt.Sprintf("The object 'vim.%s' has already been deleted or has not been completely created", cause.Obj)
	case *types.DuplicateName:
		return fmt.Sprintf("The name '%s' already exists.", cause.Name)
	case *types.InvalidPowerState:
		return fmt.Sprintf("The attempted operation cannot be performed in the current state (%s).", cause.ExistingState)
	case *types.InvalidArgument:
		return "A specified parameter was not correct: " + cause.InvalidProperty
	case *types.InvalidDeviceSpec:
		return fmt.Sprintf("Invalid configuration for device '%d'. %s", cause.DeviceIndex, cause.Property)
	case *types.InvalidProperty:
		return "There is no property " + cause.Name
	case *types.ToolsUnavailable:
		return "Cannot complete operation because VMware Tools is not running in this virtual machine."
	case *types.NoDiskSpace:
		return fmt.Sprintf("Insufficient disk space on datastore '%s'.", cause.Datastore)
	case *types.MethodNotFound:
		return cause.Method + " is not simulated."
	}
	return nameOf(cause)
}
