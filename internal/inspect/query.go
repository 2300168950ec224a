package inspect

import (
	"cmp"
	"context"
	"strings"

	"interlock/internal/plan"
)

var readActions = map[plan.Kind]plan.Action{
	plan.KindCluster: plan.ClusterRead,
	plan.KindNode:    plan.NodeRead,
	plan.KindStorage: plan.StorageRead,
	plan.KindGuest:   plan.GuestRead,
}

// questions words the queries. The gap is for the target.
var questions = map[string]string{
	"list_targets":         "List the clusters and SSH hosts",
	"get_cluster_status":   "Check the health of {}",
	"list_nodes":           "List the nodes of {}",
	"get_node_status":      "Read the state of {}",
	"list_guests":          "List the guests of {}",
	"get_guest":            "Read the state and settings of {}",
	"list_storage":         "List the storages of {}",
	"list_storage_content": "List the volumes in {}",
	"list_snapshots":       "List the snapshots of {}",
	"list_tasks":           "List the tasks of {}",
	"get_task":             "Read a task of {}",
	"get_metrics":          "Read the load history of {}",
	"search_api":           "Search the Proxmox API",
}

// query is the hot path: it makes no request but the shared inventory's.
func (i *Inspector) query(ctx context.Context, op plan.Operation, scope plan.Scope) (plan.Step, error) {
	target, err := i.queryTarget(ctx, op.Query.Subject, scope)
	if err != nil {
		return plan.Step{}, err
	}
	return plan.Step{
		Summary: strings.Replace(cmp.Or(questions[op.Query.Name], "Look at {}"), "{}", target.String(), 1),
		Action:  readActions[target.Kind], Risk: plan.Read, Targets: []plan.Target{target}, Operation: op,
	}, nil
}

func (i *Inspector) queryTarget(ctx context.Context, subject plan.Target, scope plan.Scope) (plan.Target, error) {
	if subject.Kind == plan.KindCluster && subject.Cluster == "" {
		return plan.Target{Kind: plan.KindCluster}, nil
	}
	view, err := i.views.View(subject.Cluster)
	if err != nil {
		return plan.Target{}, err
	}
	if subject.Kind == plan.KindCluster {
		return clusterTarget(view), nil
	}
	s, err := newSurvey(ctx, view, scope, false)
	if err != nil {
		return plan.Target{}, err
	}
	switch subject.Kind {
	case plan.KindGuest:
		guest, err := s.guest(ctx, subject.VMID)
		if err != nil {
			return plan.Target{}, err
		}
		return guest.Target, nil
	case plan.KindStorage:
		_, err := s.inventory.Storage(subject.Node, subject.Name)
		return storageTarget(view, subject.Node, subject.Name), err
	default:
		return s.nodeTarget(ctx, subject.Node)
	}
}
