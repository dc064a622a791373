package upstream

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// maxRetryAfter keeps a proxy's mistake from leaving the cache stale for hours.
const maxRetryAfter = 5 * time.Minute

// retryAfter notes how long the last response asked us to stay away. client-go's errors
// lose that header when the body is a Status, or when it holds a date.
type retryAfter struct {
	last atomic.Int64
}

func (r *retryAfter) wrap(next http.RoundTripper) http.RoundTripper {
	return retryAfterTransport{next, r}
}

// delay is the wait that a failed request, or the error event that ended it, asked for.
func (r *retryAfter) delay(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return min(max(time.Duration(r.last.Swap(0)), time.Duration(seconds)*time.Second), maxRetryAfter)
}

type retryAfterTransport struct {
	next  http.RoundTripper
	noted *retryAfter
}

func (t retryAfterTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err == nil {
		t.noted.last.Store(int64(parseRetryAfter(resp.Header.Get("Retry-After"))))
	}
	return resp, err
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
