//go:build dev

package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

//go:embed raycluster.yaml
var rayCluster []byte

// workers is as in raycluster.yaml.
const workers = 4

func (d *demo) startRayop(ctx context.Context) (err error) {
	fmt.Println("Starting rayop, the Ray operator, which watches no Nodes of its own")
	d.rayop, err = d.cluster.StartRayop(ctx, d.nodeMetadata)
	if err != nil {
		return err
	}
	return d.cluster.RegisterWebhooks(ctx, d.rayop)
}

func (d *demo) deliverLabels(ctx context.Context) error {
	fmt.Println("Creating a RayCluster whose workers ask for their Node's zone and rack")
	manifest := filepath.Join(d.cluster.Dir, "raycluster.yaml")
	if err := os.WriteFile(manifest, rayCluster, 0o644); err != nil {
		return err
	}
	if _, err := d.cluster.Kubectl(ctx, "apply", "--filename="+manifest); err != nil {
		return err
	}
	pods, err := d.awaitWorkers(ctx)
	if err != nil {
		return err
	}
	var failures []error
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nWORKER\tNODE\tDELIVERED LABELS")
	for _, pod := range pods {
		delivered, err := d.checkDelivery(ctx, &pod)
		fmt.Fprintf(table, "%s\t%s\t%s\n", pod.Name, pod.Spec.NodeName, delivered)
		failures = append(failures, err)
	}
	fmt.Fprintln(table)
	return errors.Join(append(failures, table.Flush())...)
}

func (d *demo) awaitWorkers(ctx context.Context) (running []corev1.Pod, err error) {
	err = d.rayop.Await(ctx, func(ctx context.Context) error {
		pods, err := d.cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "ray.io/node-type=worker"})
		if err != nil {
			return err
		}
		running = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
		if len(running) != workers {
			return fmt.Errorf("%d of %d workers are running", len(running), workers)
		}
		return nil
	})
	return running, err
}

// checkDelivery returns the labels that a worker got, with an error unless they are its Node's.
func (d *demo) checkDelivery(ctx context.Context, pod *corev1.Pod) (labels.Set, error) {
	var delivered labels.Set
	if err := json.Unmarshal([]byte(pod.Annotations["ray.io/node-labels"]), &delivered); err != nil {
		return nil, fmt.Errorf("%s was delivered no labels", pod.Name)
	}
	node, err := d.cluster.Client.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{})
	if err != nil {
		return delivered, err
	}
	if want := (labels.Set{"zone": node.Labels[corev1.LabelTopologyZone], "rack": node.Labels[rackLabel]}); !maps.Equal(delivered, want) {
		return delivered, fmt.Errorf("%s should have been delivered %s", pod.Name, want)
	}
	return delivered, nil
}
