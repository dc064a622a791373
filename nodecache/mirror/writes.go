package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodewell-io/nodewell/nodecache/internal/guard"
)

const (
	// maxBodyBytes is the API server's limit too.
	maxBodyBytes = 3 << 20
	// maxConflicts in a row for one Node show that a program retries from its cache.
	maxConflicts = 3
	// maxConflictedNodes bounds the count, which nothing clears for a Node that is deleted.
	maxConflictedNodes = 10_000
)

var (
	errPartialCopy = errors.New("this is a partial copy from the Node mirror; get the Node from the API server and try again, or patch it")
	errKeepsTrying = errors.New("this program updates Nodes from its cache, so the Node mirror now passes reads on to the API server")
)

// write passes on a write to a Node, unless it would erase what a partial copy lacks.
func (t *transport) write(request *http.Request, name string) (*http.Response, error) {
	m := t.mirror
	// A version that falls behind at each heartbeat would fail every optimistic lock.
	m.noteWrite()
	if request.Method == http.MethodDelete || request.Body == nil {
		return t.next.RoundTrip(request)
	}
	request, content, err := bufferBody(request)
	if err != nil {
		return nil, fmt.Errorf("reading a write to Node %s: %w", name, err)
	}
	if refusal := m.check(request, name, content); refusal != nil {
		m.refusals.total.Add(1)
		m.options.Logger.WarnContext(request.Context(), "Refused a write to a Node", "name", name, "error", refusal)
		return failure(request, refusal)
	}
	response, err := t.next.RoundTrip(request)
	if err == nil && response.StatusCode < http.StatusMultipleChoices {
		m.refusals.forget(name)
	}
	return response, err
}

// bufferBody returns the body, and a copy of the request that can still be sent.
func bufferBody(request *http.Request) (*http.Request, []byte, error) {
	defer closeBody(request)
	content, err := io.ReadAll(io.LimitReader(request.Body, maxBodyBytes+1))
	request = request.WithContext(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(content)), int64(len(content))
	return request, content, err
}

func (m *Mirror) check(request *http.Request, name string, content []byte) *apierrors.StatusError {
	switch {
	case len(content) > maxBodyBytes:
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodyBytes))
	case request.Method == http.MethodPatch:
		return m.checkPatch(request, name, content)
	case guard.IsPartialCopy(content):
		if m.refusals.conflict(name) >= maxConflicts && m.serving.Err() == nil {
			m.options.Logger.ErrorContext(request.Context(), "Stopped mirroring Nodes", "name", name, "error", errKeepsTrying,
				"remedy", "patch Nodes, or read them from the API server before an update")
			m.stopServing(errKeepsTrying)
		}
		// On a conflict, controllers read the Node again and retry.
		return apierrors.NewConflict(corev1.Resource("nodes"), name, errPartialCopy)
	default:
		return nil
	}
}

func (m *Mirror) checkPatch(request *http.Request, name string, patch []byte) *apierrors.StatusError {
	mediaType, _, _ := strings.Cut(request.Header.Get("Content-Type"), ";")
	field := m.partial.ReplacedBy(types.PatchType(strings.TrimSpace(mediaType)), patch)
	if field == "" {
		return nil
	}
	return apierrors.NewForbidden(corev1.Resource("nodes"), name,
		fmt.Errorf("the patch replaces %s, which the Node mirror shows only in part; merge by key, or widen the mirror's shape", field))
}

// refusals counts refused writes.
type refusals struct {
	total atomic.Int64

	mu sync.Mutex
	// conflicts counts each Node's refused updates since its last successful write.
	conflicts map[string]int
}

func (r *refusals) conflict(name string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conflicts == nil || len(r.conflicts) > maxConflictedNodes {
		r.conflicts = map[string]int{}
	}
	r.conflicts[name]++
	return r.conflicts[name]
}

func (r *refusals) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conflicts, name)
}
