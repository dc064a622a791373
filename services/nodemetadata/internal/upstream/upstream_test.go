package upstream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

// These tests script the failures that a real API server gives only by chance, in
// fake time. The tests of the binary cover the real one.

func envelope(t require.TestingT, object runtime.Object) []byte {
	encoded, err := runtime.Encode(protobuf.NewSerializer(nil, nil), object)
	require.NoError(t, err)
	return encoded
}

func frame(t require.TestingT, kind watch.EventType, object runtime.Object) []byte {
	encoded, err := (&metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: envelope(t, object)}}).Marshal()
	require.NoError(t, err)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
}

func node(name, version string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func failure(err *apierrors.StatusError) *metav1.Status {
	status := err.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return &status
}

// exchange is a request that the test has yet to answer.
type exchange struct {
	t     *testing.T
	query url.Values
	reply chan *http.Response
	body  *io.PipeWriter

	retryAfter string
}

func (e *exchange) start(code int) *exchange {
	reader, writer := io.Pipe()
	e.body = writer
	e.reply <- &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeProtobuf}, "Retry-After": {e.retryAfter}}, Body: reader}
	synctest.Wait()
	return e
}

func (e *exchange) write(data []byte) *exchange {
	_, err := e.body.Write(data)
	require.NoError(e.t, err)
	synctest.Wait()
	return e
}

func (e *exchange) send(kind watch.EventType, object runtime.Object) *exchange {
	return e.write(frame(e.t, kind, object))
}

func (e *exchange) end() {
	_ = e.body.Close()
	synctest.Wait()
}

func (e *exchange) answer(code int, object runtime.Object) {
	e.start(code).write(envelope(e.t, object)).end()
}

type script struct {
	t        *testing.T
	store    *store.Store
	requests chan *exchange
}

func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	e := &exchange{t: s.t, query: req.URL.Query(), reply: make(chan *http.Response)}
	s.requests <- e
	select {
	case resp := <-e.reply:
		if resp == nil {
			return nil, errors.New("connection refused")
		}
		context.AfterFunc(req.Context(), func() { e.body.CloseWithError(req.Context().Err()) })
		return resp, nil
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

func scripted(t *testing.T, test func(*testing.T, *script)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &script{t: t, store: store.New(), requests: make(chan *exchange, 10)}
		api, err := NewAPI(&rest.Config{Host: "http://127.0.0.1", WrapTransport: func(http.RoundTripper) http.RoundTripper { return s }, QPS: -1}, strip.Keep{})
		require.NoError(t, err)
		go NewFollower(api, s.store, slog.New(slog.DiscardHandler), prometheus.NewRegistry()).Run(t.Context())
		test(t, s)
	})
}

func (s *script) expectStream() *exchange {
	e := <-s.requests
	require.Equal(s.t, "true", e.query.Get("sendInitialEvents"))
	require.Empty(s.t, e.query.Get("resourceVersion"), "the list must be a consistent read")
	return e
}

// list answers a streaming list, and returns the watch that follows it.
func (s *script) list(version string, names ...string) *exchange {
	e := s.expectStream().start(http.StatusOK)
	for _, name := range names {
		e.send(watch.Added, node(name, "1"))
	}
	end := node("", version)
	end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	e.send(watch.Bookmark, end)
	return s.expectWatch(version)
}

func (s *script) expectWatch(version string) *exchange {
	e := <-s.requests
	require.Equal(s.t, version, e.query.Get("resourceVersion"))
	return e
}

func (s *script) expectStore(stale bool, version string, names ...string) {
	s.t.Helper()
	page, _, err := s.store.List(&store.View{}, "", 100)
	require.NoError(s.t, err)
	encoded, _ := proto.Marshal(page)
	require.NoError(s.t, proto.Unmarshal(encoded, page))
	var got []string
	for _, n := range page.GetNodes() {
		got = append(got, n.GetName())
	}
	assert.Equal(s.t, names, got)
	assert.Equal(s.t, stale, page.GetFreshness().GetStale())
	assert.Equal(s.t, version, page.GetFreshness().GetResourceVersion())
}

func TestAWatchThatEndsGoesOnFromItsLastVersion(t *testing.T) {
	scripted(t, func(_ *testing.T, s *script) {
		w := s.list("5", "a", "b").start(http.StatusOK)
		w.send(watch.Deleted, node("a", "6")).send(watch.Added, node("c", "7"))
		s.expectStore(false, "7", "b", "c")
		w.send(watch.Bookmark, node("", "9")).end()
		s.expectWatch("9")
		s.expectStore(false, "9", "b", "c")
	})
}

func TestAQuietClusterStaysFresh(t *testing.T) {
	scripted(t, func(_ *testing.T, s *script) {
		w := s.list("5", "a")
		for range 5 {
			w.start(http.StatusOK)
			time.Sleep(watchTimeout)
			w.end()
			s.probed("5")
			w = s.expectWatch("5")
		}
		s.expectStore(false, "5", "a")
	})
}

func TestAnAPIServerCutOffFromEtcdIsNotAQuietCluster(t *testing.T) {
	scripted(t, func(_ *testing.T, s *script) {
		w := s.list("5", "a").start(http.StatusOK)
		time.Sleep(watchTimeout)
		w.end()
		s.expectWatch("") // And is never answered.
		time.Sleep(probeTimeout)
		synctest.Wait()
		s.expectStore(true, "5", "a")
	})
}

func TestAnUnfinishedListDeletesNothing(t *testing.T) {
	scripted(t, func(_ *testing.T, s *script) {
		s.list("5", "a", "b").expire()
		e := s.expectStream().start(http.StatusOK).send(watch.Added, node("c", "6")).send(watch.Bookmark, node("", "6"))
		e.body.CloseWithError(errors.New("connection reset"))
		s.expectStream()
		s.expectStore(true, "5", "a", "b", "c")
	})
}

func TestPagesAreReadWhenStreamingListsAreOff(t *testing.T) {
	for name, refuse := range map[string]func(*exchange){
		"feature off": func(e *exchange) {
			e.answer(http.StatusUnprocessableEntity, failure(apierrors.NewInvalid(metav1.SchemeGroupVersion.WithKind("ListOptions").GroupKind(), "", nil)))
		},
		"old etcd": func(e *exchange) {
			e.start(http.StatusOK).send(watch.Error, failure(apierrors.NewInternalError(errors.New("no progress requests"))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, s *script) {
				refuse(s.expectStream())
				first := s.expectWatch("")
				assert.Equal(t, pageSize, first.query.Get("limit"))
				first.answer(http.StatusOK, &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "5", Continue: "more"}, Items: []corev1.Node{*node("a", "1")}})
				second := s.expectWatch("")
				assert.Equal(t, "more", second.query.Get("continue"))
				require.ErrorIs(t, s.store.Ready(), store.ErrNotSynced)
				second.answer(http.StatusOK, &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "5"}, Items: []corev1.Node{*node("b", "2")}})
				s.expectWatch("5")
				s.expectStore(false, "5", "a", "b")
			})
		})
	}
}

// The reader must stop on any input, and say EOF only where an event ends.
func FuzzEventReader(f *testing.F) {
	f.Add(frame(f, watch.Added, node("a", "1")))
	f.Add(frame(f, watch.Error, failure(apierrors.NewResourceExpired("old"))))
	f.Fuzz(func(t *testing.T, body []byte) {
		reader, read := eventReader{r: bytes.NewReader(body)}, 0
		for {
			if _, err := reader.next(); err != nil {
				assert.Equal(t, read == len(body), errors.Is(err, io.EOF))
				return
			}
			read += len(reader.size) + len(reader.frame)
		}
	})
}
