//go:build dev

package main

import (
	"context"
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/fake"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

func TestNothingIsReconciledBeforeTheFirstSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fake.New(&nodemetadatav1.Node{Name: "a"}, &nodemetadatav1.Node{Name: "b"})
		defer server.Close()
		server.SetError(status.Error(codes.Unavailable, "starting"))

		var reconciled atomic.Int32
		c, err := controller.NewUnmanaged("zones", controller.Options{
			SkipNameValidation: new(true),
			Reconciler: reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) {
				reconciled.Add(1)
				return ctrl.Result{}, nil
			}),
		})
		require.NoError(t, err)
		require.NoError(t, c.Watch(newZoneChanges(server.Client())))
		require.NoError(t, c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
			queue.Add(ctrl.Request{}) // As another kind's informer would.
			return nil
		})))
		ctx, cancel := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() { stopped <- c.Start(ctx) }()

		time.Sleep(time.Minute) // Fake time.
		assert.Zero(t, reconciled.Load())
		server.SetError(nil)
		time.Sleep(10 * time.Second)
		assert.EqualValues(t, 3, reconciled.Load())
		cancel()
		assert.NoError(t, <-stopped)
		synctest.Wait()
	})
}

func TestTheManualQuotesThisProgram(t *testing.T) {
	page, err := os.ReadFile("../../../docs/client.md")
	require.NoError(t, err)
	program, err := os.ReadFile("main.go")
	require.NoError(t, err)
	quote := regexp.MustCompile("(?s)```go\n(// zoneChanges.*?)```").FindSubmatch(page)
	require.NotNil(t, quote)
	assert.Contains(t, string(program), string(quote[1]))
}
