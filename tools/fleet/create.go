package fleet

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	kubelet     = "kubelet"
	parallelism = 16
)

// Create registers the fleet's first n Nodes.
func (f Fleet) Create(ctx context.Context, nodes typedcorev1.NodeInterface, n int) error {
	return forEach(ctx, n, func(ctx context.Context, i int) error {
		_, err := nodes.Create(ctx, f.registration(i), metav1.CreateOptions{FieldManager: kubelet})
		return err
	})
}

// Round sends one status update for each of the first n Nodes, as an idle kubelet
// does every five minutes: only heartbeat times change. Rounds count from 1, and
// repeating the last one changes nothing.
func Round(ctx context.Context, nodes typedcorev1.NodeInterface, n, round int) error {
	heartbeat := launched.Add(time.Duration(round) * 5 * time.Minute)
	patch := mustJSON(map[string]any{"status": map[string]any{"conditions": conditions(heartbeat)}})
	return forEach(ctx, n, func(ctx context.Context, i int) error {
		_, err := nodes.Patch(ctx, Name(i), types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: kubelet}, "status")
		return err
	})
}

func forEach(ctx context.Context, n int, write func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i := range n {
		group.Go(func() error {
			if err := write(groupCtx, i); err != nil {
				return fmt.Errorf("writing Node %s: %w", Name(i), err)
			}
			return nil
		})
	}
	return group.Wait()
}
