package job

import (
	"context"
	"errors"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"

	"github.com/nodewell-io/nodewell/rayop/internal/dashboard"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

// question is what a report answers. Its last fields do not change what Ray is asked,
// but void the answers from before, on which no job may be failed.
type question struct {
	head ray.Head
	id   string
	// stop asks Ray to stop the job, instead of how it is.
	stop bool

	generation int64
	submitter  submitterState
	outlived   bool
}

// report is the outcome of one poll.
type report struct {
	dashboard.Job
	// failure says why there is no answer.
	failure string
	// rejected says that Ray will never take the job.
	rejected bool
}

type memory struct {
	poller dashboard.Poller[question, report]
}

// probe asks Ray about one job.
type probe struct {
	session *dashboard.Session
	id      string
	// submission is to be posted if Ray lacks the job. It is dropped once Ray has had
	// that, so a head which loses a job does not get it again.
	submission []byte
}

func (p *probe) ask(ctx context.Context) report {
	job, err := p.session.Job(ctx, p.id)
	if err == nil && job.Status == "" && p.submission != nil {
		job.Status, err = rayv1.JobStatusPending, p.session.Submit(ctx, p.submission)
	}
	if err != nil {
		return report{failure: err.Error(), rejected: errors.Is(err, dashboard.ErrRejected)}
	}
	p.submission = nil
	return report{Job: job}
}

// follow returns Ray's latest word on a running job.
func (p *pass) follow(ctx context.Context) *report {
	builder, err := p.Builder(ctx, p.cluster)
	if err != nil {
		p.memory.poller.Stop()
		return &report{failure: err.Error()}
	}
	q := question{head: builder.Head(), id: p.Status.JobId, generation: p.Generation, submitter: p.submitter.state, outlived: p.submitter.outlived(p.now)}
	probe := &probe{session: p.Dashboards.Session(q.head), id: q.id}
	wanted := p.invalid == "" && !p.Spec.Suspend && !p.overran(p.Spec.ActiveDeadlineSeconds)
	if wanted && p.Spec.SubmissionMode == rayv1.HTTPMode && p.Status.JobStatus == "" {
		if probe.submission, err = ray.EncodeSubmission(&p.Spec, q.id); err != nil {
			return &report{failure: err.Error(), rejected: true}
		}
	}
	return p.memory.poller.Follow(p.Tenure(), q, p.Dashboards.Interval, probe.ask, p.Wake)
}

// stop sends Ray one request to stop the job, and reports whether that is over.
func (p *pass) stop(ctx context.Context) bool {
	if p.cluster == nil || p.Status.JobId == "" || p.Status.DashboardURL == "" || rayv1.IsJobTerminal(p.Status.JobStatus) {
		return true
	}
	builder, err := p.Builder(ctx, p.cluster)
	if err != nil {
		return true
	}
	q := question{head: builder.Head(), id: p.Status.JobId, stop: true}
	session := p.Dashboards.Session(q.head)
	outcome := p.memory.poller.Follow(p.Tenure(), q, 0, func(ctx context.Context) (r report) {
		if err := session.Stop(ctx, q.id); err != nil {
			r.failure = err.Error()
		}
		return r
	}, p.Wake)
	if outcome != nil && outcome.failure != "" {
		p.Warn("FailedToStopRayJob", outcome.failure)
	}
	return outcome != nil
}
