package events

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
)

// slowAPI takes a while over each create, in fake time. The scenarios write to a real server.
type slowAPI struct {
	client.Client

	mu             sync.Mutex
	inFlight, most int
	reasons        map[string][]string
}

func (a *slowAPI) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	event := object.(*corev1.Event)
	a.mu.Lock()
	a.inFlight++
	a.most = max(a.most, a.inFlight)
	a.mu.Unlock()
	time.Sleep(time.Duration(len(event.Reason)) * time.Millisecond)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inFlight--
	a.reasons[event.InvolvedObject.Name] = append(a.reasons[event.InvolvedObject.Name], event.Reason)
	return nil
}

func TestOnlyALongQueueIsWrittenInParallelAndEachOwnerInOrder(t *testing.T) {
	reasons := []string{"TheSlowestOfAll", "Slower", "Fast"}
	for owners, writers := range map[int]int{longQueue: 1, 4 * longQueue: maxWriters} {
		synctest.Test(t, func(t *testing.T) {
			api := &slowAPI{reasons: map[string][]string{}}
			r, err := NewRecorder(api, nil)
			require.NoError(t, err)
			for i, reason := range reasons {
				for owner := range owners {
					r.Record(&sparkv1.SparkApplication{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(owner)}}, Event{Reason: reason})
				}
				if i == 0 { // The later ones find their owners being written.
					go func() { assert.NoError(t, r.Start(t.Context())) }()
					synctest.Wait()
				}
			}
			time.Sleep(time.Minute)
			synctest.Wait()
			assert.InDelta(t, writers, api.most, float64(min(writers-1, 1)))
			require.Len(t, api.reasons, owners)
			for _, written := range api.reasons {
				require.Equal(t, reasons, written)
			}
			assert.Zero(t, r.backlog)
			assert.Empty(t, r.pending)
		})
	}
}
