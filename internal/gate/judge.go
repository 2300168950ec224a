package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"interlock/internal/approval"
	"interlock/internal/audit"
	"interlock/internal/fault"
	"interlock/internal/identity"
	"interlock/internal/plan"
	"interlock/policy"
)

// verdict is policy's word on some steps, each judged once for each target.
type verdict struct {
	revision   string
	judgements []audit.Judgement
	// targets holds the target of each judgement.
	targets []plan.Target
	denials []policy.Rule
	refusal *fault.Error
}

// judge asks one revision of the policy about steps of a request, which begin at index first.
func (g *Gate) judge(ctx context.Context, agent identity.Agent, r *approval.Request, first int, steps []plan.Step) verdict {
	ctx = context.WithoutCancel(ctx) // a caller's leaving is not a fault of the policy's
	rules := g.policy()
	v := verdict{revision: rules.Revision()}
	common := commonInput(agent, r, time.Now())
	for i, step := range steps {
		if len(step.Targets) == 0 {
			v.refusal = fault.New(fault.PolicyError, "The step %q has no target, so no rule can judge it.", step.Summary)
			return v
		}
		input := stepInput(common, step)
		for _, target := range step.Targets {
			input.Target = targetInput(target)
			decision, err := rules.Judge(ctx, input)
			if err != nil {
				g.log.Error("the policy failed", "revision", v.revision, "error", err)
				decision = policy.Decision{Effect: policy.Deny}
				v.refusal = fault.New(fault.PolicyError, "The policy could not judge the call: %v", err)
			}
			v.judgements = append(v.judgements, audit.Judgement{Step: first + i + 1, Input: input, Decision: decision})
			v.targets = append(v.targets, target)
			if err != nil {
				return v
			}
			if decision.Effect != policy.Allow && decision.Effect != policy.Review {
				v.deny(decision.Rules, step.Summary)
			}
		}
	}
	return v
}

func (v *verdict) deny(rules []policy.Rule, summary string) {
	var messages []string
	for _, rule := range rules {
		messages = append(messages, rule.Message)
		if !slices.Contains(v.denials, rule) {
			v.denials = append(v.denials, rule)
		}
	}
	if v.refusal == nil {
		v.refusal = fault.New(fault.PolicyDenied, "Policy refuses %q: %s", summary, strings.Join(messages, " "))
	}
}

// judgeProposal judges a whole plan. Policy is told how many changes the plan
// makes, and it is policy that says which steps are changes; so where the
// guess was wrong, it is asked once more.
func (g *Gate) judgeProposal(ctx context.Context, p *proposal) {
	r := p.request
	for range 2 {
		r.RecentChanges = p.earlierChanges + changesIn(r)
		p.verdict = g.judge(ctx, p.agent, r, 0, r.Plan())
		for i, harmless := range p.verdict.harmless(len(r.Steps)) {
			r.Steps[i].Harmless = harmless
		}
		if r.RecentChanges == p.earlierChanges+changesIn(r) {
			return
		}
	}
}

func changesIn(r *approval.Request) (n int) {
	for _, step := range r.Steps {
		if !step.Harmless {
			n++
		}
	}
	return n
}

// allows reports whether policy lets every step run with nobody's approval.
func (v verdict) allows() bool {
	return v.refusal == nil && !slices.ContainsFunc(v.judgements, func(j audit.Judgement) bool { return j.Decision.Effect != policy.Allow })
}

// unapproved counts the changes that need nobody's approval, be it a grant.
func (v verdict) unapproved(r *approval.Request) int {
	reviewed := map[int]bool{}
	for _, j := range v.judgements {
		if j.Decision.Effect != policy.Allow && !r.Steps[j.Step-1].Harmless {
			reviewed[j.Step] = true
		}
	}
	return changesIn(r) - len(reviewed)
}

// harmless says for each of a plan's steps whether it was judged, and found to be a read.
func (v verdict) harmless(steps int) []bool {
	harmless := make([]bool, steps)
	for i, j := range v.judgements {
		firstTarget := i == 0 || v.judgements[i-1].Step != j.Step
		harmless[j.Step-1] = isRead(j) && (firstTarget || harmless[j.Step-1])
	}
	return harmless
}

func isRead(j audit.Judgement) bool { return j.Decision.IsRead || j.Input.Risk == string(plan.Read) }

// reviews adds up the reviews of all steps and targets.
func (v verdict) reviews() []policy.Terms {
	var reviews []policy.Terms
	seen := map[string]bool{}
	for _, j := range v.judgements {
		for _, review := range j.Decision.Reviews {
			if key := fmt.Sprintf("%#v", review); !seen[key] {
				seen[key] = true
				reviews = append(reviews, review)
			}
		}
	}
	return reviews
}

// unprotected returns the guests of which a review wants a snapshot that the
// request does not take. One that the request itself creates has nothing to lose.
func (v verdict) unprotected(r *approval.Request) []plan.GuestID {
	var guests []plan.GuestID
	for i, j := range v.judgements {
		target := v.targets[i]
		guest := plan.GuestID{Cluster: target.Cluster, VMID: target.VMID}
		wanted := slices.ContainsFunc(j.Decision.Reviews, func(t policy.Terms) bool { return t.Snapshot })
		if !wanted || v.refusal != nil || target.VMID == 0 || slices.Contains(guests, guest) {
			continue
		}
		safe := slices.ContainsFunc(r.Steps, func(s approval.Step) bool {
			return s.Snapshot != "" && s.Targets[0].Key() == target.Key() || s.NewVMID == guest.VMID && s.API.Cluster == guest.Cluster
		})
		if !safe {
			guests = append(guests, guest)
		}
	}
	return guests
}
