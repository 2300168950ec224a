package approval

import (
	"slices"
	"time"

	"interlock/internal/fault"
	"interlock/internal/plan"
	"interlock/policy"
)

// Park makes the request wait for reviews, until the shortest of them expires.
func (r *Request) Park(reviews []policy.Terms, now time.Time) {
	r.Status, r.Reviews = Pending, reviews
	shortest := reviews[0].Expires
	for _, review := range reviews {
		shortest = min(shortest, review.Expires)
	}
	r.ExpiresAt = now.Add(time.Duration(shortest))
}

// End stops the request for a cause, which decides its status.
func (r *Request) End(cause *fault.Error, now time.Time) {
	if cause != nil && slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Status == Done && !s.Harmless && s.Snapshot == "" }) {
		cause = cause.Fix("Earlier steps have run, so do not submit them again unawares. %s", cause.Next)
		cause.Retryable = false
	}
	r.Status, r.Error, r.EndedAt = StatusOf(cause), cause, now
	for i := range r.Steps {
		if r.Steps[i].Status == Waiting {
			r.Steps[i].Status = Skipped
		}
	}
}

// StatusOf returns the status of a call that ended for a cause, or for none.
func StatusOf(cause *fault.Error) Status {
	if cause == nil {
		return Done
	}
	switch cause.Code {
	case fault.PolicyDenied, fault.PolicyError, fault.Unsatisfiable, fault.Frozen:
		return Denied
	case fault.Rejected:
		return Rejected
	case fault.Expired:
		return Expired
	case fault.Cancelled:
		return Cancelled
	case fault.Stale:
		return Stale
	case fault.OutcomeUnknown:
		return Unknown
	default:
		return Failed
	}
}

// Expire ends the request if it has not started by its deadline, and reports whether it did.
func (r *Request) Expire(now time.Time) bool {
	if !r.Status.Open() || !r.Parked() || r.started() || now.Before(r.ExpiresAt) {
		return false
	}
	r.End(fault.New(fault.Expired, "The request was not approved and started by %s.", r.ExpiresAt.Format(time.RFC3339)), now)
	return true
}

// Cancel withdraws all that has not been sent.
func (r *Request) Cancel(now time.Time) error {
	if !r.Status.Open() {
		return fault.New(fault.TooLate, "The request has already ended: it is %s.", r.Status)
	}
	switch current := r.Current(); {
	case r.Steps[current].Status == Waiting:
		r.End(withdrawn(), now)
	case current < len(r.Steps)-1 || r.Steps[current].RetryForSeconds > 0:
		r.Withdrawn = true
	default:
		return fault.New(fault.TooLate, "The request has been sent, and cannot be called back.").
			Fix("Call wait_request for its outcome.")
	}
	return nil
}

func withdrawn() *fault.Error { return fault.New(fault.Cancelled, "The agent withdrew the request.") }

// Claim gives a step to a runner, and reports whether it did. It does so once
// for each step, and only the runner that it says yes to may send the step.
func (r *Request) Claim(i int, runner string, now time.Time) bool {
	if r.Expire(now) || r.Status != Running || r.Current() != i || r.Steps[i].Status != Waiting {
		return false
	}
	r.Runner, r.Steps[i].Status, r.Steps[i].StartedAt = runner, Running, now
	return true
}

// Finish notes how a claimed step ended. The last step, or a failed one, ends the request.
func (r *Request) Finish(i int, result plan.Result, failure *fault.Error, now time.Time) {
	step := &r.Steps[i]
	step.Result, step.Outcome, step.Error, step.EndedAt = result, OutcomeOf(result), failure, now
	step.Status = StatusOf(failure)
	switch {
	case r.Withdrawn && failure != nil && step.Harmless && step.RetryForSeconds > 0: // it was not given its time
		r.End(withdrawn(), now)
	case failure != nil || i == len(r.Steps)-1:
		r.End(failure, now)
	case r.Withdrawn:
		r.End(withdrawn(), now)
	}
}

// Accepts reports whether a result lets the request go on. A lone command's
// exit code is merely its result; in a change, later steps depend on it.
func (r *Request) Accepts(i int, result plan.Result) bool {
	if !r.Change || result.Output == nil {
		return true
	}
	code := result.ExitCode
	return code != nil && (*code == 0 || slices.Contains(r.Steps[i].OKExitCodes, *code))
}

func (r *Request) started() bool { return !r.Steps[0].StartedAt.IsZero() }
