//go:build dev

package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rackLabel comes from the default rule, whatever cloud or fabric a Node is on.
const rackLabel = "topology.nodewell.io/rack"

func (d *demo) labelRacks(ctx context.Context) (err error) {
	fmt.Println("Starting nodelabeler, whose default rule gives each GPU Node a", rackLabel)
	if d.labeler, err = d.cluster.StartNodeLabeler(ctx, d.nodeMetadata); err != nil {
		return err
	}
	return d.labeler.Await(ctx, func(ctx context.Context) error {
		unracked, err := d.cluster.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "nvidia.com/gpu.present,!" + rackLabel, Limit: 1})
		if err == nil && len(unracked.Items) > 0 {
			return fmt.Errorf("%s has no rack yet", unracked.Items[0].Name)
		}
		return err
	})
}
