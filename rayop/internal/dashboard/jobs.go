package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrRejected means that Ray will never take a submission.
var ErrRejected = errors.New("the job was rejected")

// Job is what Ray says of a job. It is zero if Ray does not know the job.
type Job struct {
	Status  rayv1.JobStatus `json:"status"`
	Message string          `json:"message"`
	Start   Millis          `json:"start_time"`
	End     Millis          `json:"end_time"`
}

// Millis is a Unix time in milliseconds.
type Millis int64

// Time returns nil for no time, and for one that an API object cannot hold.
func (m Millis) Time() *metav1.Time {
	if t := time.UnixMilli(int64(m)); m > 0 && t.Year() < 9999 {
		return &metav1.Time{Time: t}
	}
	return nil
}

func jobPath(id string) string { return "/api/jobs/" + url.PathEscape(id) }

// Job asks for the job with a submission id.
func (s *Session) Job(ctx context.Context, id string) (job Job, err error) {
	body, err := s.do(ctx, call{method: http.MethodGet, path: jobPath(id)})
	// A proxy's 404 says nothing about the job, and must not have it run again.
	if answered(err, http.StatusNotFound, "does not exist") {
		return Job{}, nil
	}
	if err == nil {
		err = json.Unmarshal(body, &job)
	}
	if err == nil && (job.Status == "" || !slices.Contains(rayv1.AllJobStatuses, job.Status)) {
		err = fmt.Errorf("unknown status %q", clip(string(job.Status)))
	}
	if err != nil {
		return Job{}, fmt.Errorf("asking Ray for the job: %w", err)
	}
	job.Message = clip(job.Message)
	return job, nil
}

// SessionName returns the name that Ray gave itself as its head started. A head that
// forgets its jobs gets a new one. It is empty if Ray is too old to say.
func (s *Session) SessionName(ctx context.Context) (string, error) {
	var version struct {
		SessionName string `json:"session_name"`
	}
	body, err := s.do(ctx, call{method: http.MethodGet, path: "/api/version"})
	if err == nil {
		err = json.Unmarshal(body, &version)
	}
	if err != nil {
		return "", fmt.Errorf("asking Ray for its session: %w", err)
	}
	return clip(version.SessionName), nil
}

// Submit posts an encoded submission. It succeeds if Ray has that id already.
func (s *Session) Submit(ctx context.Context, submission []byte) error {
	_, err := s.do(ctx, call{method: http.MethodPost, path: "/api/jobs/", body: submission})
	switch {
	case err == nil || answered(err, http.StatusInternalServerError, "already exists"):
		return nil
	// The dashboard hands on its agent's 400 inside a 500.
	case answered(err, http.StatusBadRequest, "") || answered(err, http.StatusInternalServerError, "status code 400"):
		return fmt.Errorf("%w with %w", ErrRejected, err)
	default:
		return fmt.Errorf("submitting the job: %w", err)
	}
}

// Stop stops a job, unless it is over or Ray does not know it.
func (s *Session) Stop(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout) // A deletion waits for this.
	defer cancel()
	_, err := s.do(ctx, call{method: http.MethodPost, path: jobPath(id) + "/stop"})
	if err != nil && !answered(err, http.StatusNotFound, "does not exist") {
		return fmt.Errorf("stopping the job: %w", err)
	}
	return nil
}
