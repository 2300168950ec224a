package inspect

import (
	"encoding/base64"
	"path"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/internal/pveapi"
)

// translate returns the command, file or console operation that a request
// amounts to, so that it is judged as one. It returns nil for any other request.
func translate(cluster string, call *pveapi.Call, class pveapi.Class) (*plan.Operation, error) {
	place := plan.Place{Cluster: cluster, VMID: class.VMID}
	switch class.Special {
	case pveapi.Command:
		op := &plan.Operation{Command: &plan.Command{Place: place, Argv: call.List("command"), TimeoutSeconds: plan.DefaultTimeoutSeconds}}
		if stdin := []byte(call.Text("input-data")); len(stdin) > 0 {
			op.Command.Stdin, op.Sealed.Input = plan.DigestOf(stdin), stdin
		}
		return op, nil
	case pveapi.FileRead:
		if call.Has("offset") || call.Has("count") || call.Has("decode") {
			return nil, fault.New(fault.Unsupported, "A file is read from its start, so offset, count and decode cannot be given.").Fix("Call read_file.")
		}
		return &plan.Operation{File: &plan.File{Place: place, Path: call.Text("file")}}, nil
	case pveapi.FileWrite:
		content := []byte(call.Text("content"))
		if call.Has("encode") && !call.Flag("encode") {
			var err error
			if content, err = base64.StdEncoding.AppendDecode(nil, content); err != nil {
				return nil, fault.New(fault.InvalidArgument, "With encode off, content must be base64.")
			}
		}
		file := &plan.File{Place: place, Path: call.Text("file"), Write: true, Content: plan.DigestOf(content)}
		return &plan.Operation{File: file, Sealed: plan.Sealed{Input: content}}, nil
	case pveapi.Console:
		if class.VMID != 0 && path.Base(call.Endpoint.Path) == "vncproxy" {
			return &plan.Operation{Console: &plan.GuestID{Cluster: cluster, VMID: class.VMID}}, nil
		}
		return nil, fault.New(fault.Unsupported, "%s is of use only with a ticket and a socket, which no agent is given.", call.Endpoint).
			Fix("Call open_console for a guest's console, or ssh_exec for a command on a node.")
	default:
		return nil, nil
	}
}
