package server

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/fake"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/record"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	v1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// subject is the real service with the full record, or the fake that stands for it.
type subject struct {
	v1.NodeMetadataClient

	// put gives the Node the next version, counting from 1.
	put    func(*v1.Node)
	remove func(name string)
	lose   func()
}

func realAndFake(t *testing.T, test func(*testing.T, subject)) {
	t.Helper()
	t.Run("real", func(t *testing.T) {
		served(t, func(t *testing.T, f *fixture) {
			f.server.keep = strip.Keep{Full: true}
			f.liveErr = apierrors.NewNotFound(schema.GroupResource{Resource: "nodes"}, "")
			version := 0
			put := func(node *v1.Node) {
				version++
				node.ResourceVersion = strconv.Itoa(version)
				f.put(node)
			}
			test(t, subject{f, put, func(name string) { f.store.Delete(name, "") }, f.store.MarkStale})
		})
	})
	t.Run("fake", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := fake.New()
			defer s.Close()
			test(t, subject{s.Client(), func(node *v1.Node) { s.Put(node) }, s.Delete, func() { s.SetStale(true) }})
		})
	})
}

func parse[M proto.Message](t *testing.T, msg M, json string) M {
	t.Helper()
	require.NoError(t, protojson.Unmarshal([]byte(json), msg))
	return msg
}

func TestProjections(t *testing.T) {
	realAndFake(t, func(t *testing.T, s subject) {
		s.put(parse(t, &v1.Node{}, `{"name": "a", "uid": "u", "labels": {"x": "1", "y": "2"}, "unschedulable": true,
			"annotations": {"nodewell.io/a": "1", "example.com/b": "2", "plain": "3"}, "kubeletPort": 1, "podCidrs": ["z", "a"]}`))
		for projection, want := range map[string]string{
			`{}`:                          `"labels": {"x": "1", "y": "2"}, "unschedulable": true, "annotations": {"nodewell.io/a": "1"},`,
			`{"fields": ["name"]}`:        ``,
			`{"labelKeys": ["y", "z"]}`:   `"labels": {"y": "2"},`,
			`{"fields": ["annotations"]}`: `"annotations": {"nodewell.io/a": "1"},`,
			`{"annotationKeys": ["*"]}`:   `"annotations": {"nodewell.io/a": "1", "example.com/b": "2", "plain": "3"},`,
			`{"fields": ["annotations"], "annotationKeys": ["example.com/*", "plain"]}`: `"annotations": {"example.com/b": "2", "plain": "3"},`,
			`{"fields": ["resource_version", "kubeletPort", "pod_cidrs"]}`:              `"resourceVersion": "1", "kubeletPort": 1, "podCidrs": ["z", "a"],`,
		} {
			resp, err := s.GetNode(t.Context(), &v1.GetNodeRequest{Name: "a", Projection: parse(t, &v1.Projection{}, projection)})
			require.NoError(t, err)
			assert.JSONEq(t, `{`+want+`"name": "a", "uid": "u"}`, protojson.Format(resp.GetNode()), projection)
		}
		resp, err := s.GetNode(t.Context(), &v1.GetNodeRequest{Name: "a", RequiredLabels: []string{"x"}, Projection: &v1.Projection{Fields: []string{"name"}}})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"x": "1"}, resp.GetNode().GetLabels())
		_, err = s.GetNode(t.Context(), &v1.GetNodeRequest{Name: "b"})
		assert.Equal(t, codes.NotFound, status.Code(err))
		_, err = s.GetNode(t.Context(), &v1.GetNodeRequest{Name: "a", Projection: &v1.Projection{Fields: []string{"images"}}})
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
	})
}

func TestSelectorsAndPages(t *testing.T) {
	realAndFake(t, func(t *testing.T, s subject) {
		for name, set := range map[string]map[string]string{"a": {"n": "1", "k8s.io/x": ""}, "b": {"n": "2"}, "c": {"n": "x"}, "d": nil} {
			s.put(&v1.Node{Name: name, Labels: set})
		}
		list := func(selector string, names ...string) (found string) {
			for req := (&v1.ListNodesRequest{LabelSelector: selector, Names: names, PageSize: 2}); ; {
				page, err := s.ListNodes(t.Context(), req)
				if err != nil {
					return status.Code(err).String()
				}
				require.LessOrEqual(t, len(page.GetNodes()), 2)
				for _, node := range page.GetNodes() {
					found += node.GetName()
				}
				req.PageToken = page.GetNextPageToken()
				if req.GetPageToken() == "" {
					return found
				}
			}
		}
		for selector, want := range map[string]string{
			"": "abcd", "n": "abc", "!n": "d", "n=1": "a", " n == 2 ": "b", "n!=1": "bcd", "k8s.io/x=": "a", "n>1": "b", "n<2": "a",
			"n in (1, x)": "ac", "n notin(1,2),n": "c", "n,!k8s.io/x": "bc", "k8s.io/x in ()": "a",
		} {
			assert.Equal(t, want, list(selector), selector)
		}
		for _, selector := range []string{"n in 1", "n,", "!n=1", "n=1 2", "=1"} {
			assert.Equal(t, "InvalidArgument", list(selector), selector)
		}
		assert.Equal(t, "b", list("n", "d", "b", "z"))
	})
}

// The fake has a parser of its own, which must agree with Kubernetes' on every valid selector.
func FuzzTheFakesSelectors(f *testing.F) {
	for _, seed := range []string{"n in (,1)", "in in (in)", "!n,e=", "n>0, e != x", "n notin (2,)", "e==", "n\t=\r\n1"} {
		f.Add(seed)
	}
	set := labels.Set{"n": "1", "e": "", "in": "in"}
	server := fake.New(&v1.Node{Name: "a", Labels: set})
	defer server.Close()
	f.Fuzz(func(t *testing.T, text string) {
		page, fakeErr := server.Client().ListNodes(t.Context(), &v1.ListNodesRequest{LabelSelector: text})
		if terms, err := parseSelector(text); err == nil {
			require.NoError(t, fakeErr)
			assert.Equal(t, labels.NewSelector().Add(terms...).Matches(set), len(page.GetNodes()) == 1)
		}
	})
}

func TestWhatAWatchHears(t *testing.T) {
	for everyVersion, heartbeat := range map[bool][]string{false: nil, true: {"a@2"}} {
		realAndFake(t, func(t *testing.T, s subject) {
			put := func(name, pool, zone string) {
				s.put(&v1.Node{Name: name, Uid: "u", Labels: map[string]string{"pool": pool, "zone": zone}})
				synctest.Wait()
			}
			put("a", "gpu", "1")
			stream, err := s.WatchNodes(t.Context(), &v1.WatchNodesRequest{
				LabelSelector: "pool=gpu", EveryVersion: everyVersion, Projection: &v1.Projection{Fields: []string{"resource_version"}, LabelKeys: []string{"zone"}},
			})
			require.NoError(t, err)
			synctest.Wait()
			put("a", "gpu", "1")
			put("a", "gpu", "2")
			put("b", "cpu", "1")
			put("b", "gpu", "1")
			put("a", "cpu", "2")
			s.remove("b")
			synctest.Wait()
			s.lose()

			var heard []string
			for msg := (*v1.WatchNodesResponse)(nil); !msg.GetFreshness().GetStale(); {
				msg, err = stream.Recv()
				require.NoError(t, err)
				for _, node := range append(msg.GetSnapshot().GetNodes(), msg.GetChanges().GetUpdated()...) {
					heard = append(heard, node.GetName()+"@"+node.GetResourceVersion())
				}
				for _, removal := range msg.GetChanges().GetRemoved() {
					heard = append(heard, fmt.Sprint(removal.GetName(), " exists: ", removal.GetStillExists()))
				}
				if msg.GetSynced() != nil {
					heard = append(heard, "synced")
				}
			}
			assert.Equal(t, append(append([]string{"a@1", "synced"}, heartbeat...), "a@3", "b@5", "a exists: true", "b exists: false"), heard)
		})
	}
}

func TestWhatIsNotKeptIsRefusedWithItsFlag(t *testing.T) {
	served(t, func(t *testing.T, f *fixture) {
		f.server.keep = strip.Keep{Annotations: record.Annotations("example.com/kept", "karpenter.sh/*")}
		f.put(&v1.Node{Name: "a"})
		cases := map[string]string{
			`{"fields": ["annotations", "resourceVersion", "capacity", "system", "kubelet_port", "finalizers", "condition_reasons"]}`: "",
			`{"annotationKeys": ["example.com/kept", "karpenter.sh/*", "karpenter.sh/a", "nodewell.io/*", "x.nodewell.io/a"]}`:        "",

			`{"annotationKeys": ["example.com/kept", "example.com/b"]}`: `annotation_keys[1]: "example.com/b" is not kept; run nodemetadata with --keep-annotations=example.com/b or --record=full`,
			`{"annotationKeys": ["example.com/*"]}`:                     "with --keep-annotations=example.com/* or",
			`{"annotationKeys": ["*"]}`:                                 "with --record=full",
		}
		for field := range strings.FieldsSeq("condition_times addresses podCidrs machine owners") {
			cases[`{"fields": ["`+field+`"]}`] = `projection.fields[0]: "` + field + `" is not kept; run nodemetadata with --record=full`
		}
		for json, want := range cases {
			projection := parse(t, &v1.Projection{}, json)
			_, getErr := f.GetNode(t.Context(), &v1.GetNodeRequest{Name: "a", Projection: projection})
			_, listErr := f.ListNodes(t.Context(), &v1.ListNodesRequest{Projection: projection})
			_, watchErr := f.watch(t.Context(), &v1.WatchNodesRequest{Projection: projection})
			for _, err := range []error{getErr, listErr, watchErr} {
				if want == "" {
					assert.NoError(t, err, json)
					continue
				}
				assert.Equal(t, codes.FailedPrecondition, status.Code(err), json)
				assert.ErrorContains(t, err, want)
			}
		}
	})
}
