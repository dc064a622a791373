package agent

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/types"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/nodewell-io/nodewell/admissiond/internal/ledger"
)

// What the kubelet writes on the sandboxes and containers that it makes.
const (
	uidLabel         = "io.kubernetes.pod.uid"
	nameLabel        = "io.kubernetes.pod.name"
	namespaceLabel   = "io.kubernetes.pod.namespace"
	sourceAnnotation = "kubernetes.io/config.source"
)

// lister is all of the runtime that the agent can name. The socket itself would
// allow anything.
type lister interface {
	ListPodSandbox(context.Context, *cri.ListPodSandboxRequest, ...grpc.CallOption) (*cri.ListPodSandboxResponse, error)
	ListContainers(context.Context, *cri.ListContainersRequest, ...grpc.CallOption) (*cri.ListContainersResponse, error)
}

// Runtime is a container runtime.
type Runtime struct{ client lister }

// DialRuntime connects to a CRI socket in the background.
func DialRuntime(socket string) (*Runtime, error) {
	conn, err := dialSocket(socket)
	return &Runtime{cri.NewRuntimeServiceClient(conn)}, err
}

func dialSocket(socket string) (*grpc.ClientConn, error) {
	path := strings.TrimPrefix(socket, "unix://")
	if !filepath.IsAbs(path) {
		return nil, fmt.Errorf("%q is not the absolute path of a socket", socket)
	}
	reconnect := backoff.DefaultConfig
	reconnect.MaxDelay = pollEvery
	return grpc.NewClient("unix://"+path, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: staleAfter}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(16<<20))) // The kubelet's own limit.
}

// running returns the pods that have a ready sandbox or a running container.
func (r *Runtime) running(ctx context.Context) ([]ledger.Sandbox, error) {
	ctx, cancel := context.WithTimeout(ctx, staleAfter)
	defer cancel()
	sandboxes, err := r.client.ListPodSandbox(ctx, &cri.ListPodSandboxRequest{
		Filter: &cri.PodSandboxFilter{State: &cri.PodSandboxStateValue{State: cri.PodSandboxState_SANDBOX_READY}},
	})
	if err != nil {
		return nil, fmt.Errorf("listing sandboxes: %w", err)
	}
	var running []ledger.Sandbox
	ready := map[string]bool{}
	for _, s := range sandboxes.GetItems() {
		pod, source := podOf(s.GetLabels()), s.GetAnnotations()[sourceAnnotation]
		pod.Static, pod.Created = source != "" && source != "api", time.Unix(0, s.GetCreatedAt())
		running, ready[s.GetId()] = append(running, pod), true
	}
	containers, err := r.client.ListContainers(ctx, &cri.ListContainersRequest{
		Filter: &cri.ContainerFilter{State: &cri.ContainerStateValue{State: cri.ContainerState_CONTAINER_RUNNING}},
	})
	if err != nil {
		return nil, fmt.Errorf("listing containers: %w", err)
	}
	for _, c := range containers.GetContainers() {
		if !ready[c.GetPodSandboxId()] {
			running = append(running, podOf(c.GetLabels()))
		}
	}
	return running, nil
}

func podOf(labels map[string]string) ledger.Sandbox {
	return ledger.Sandbox{Namespace: labels[namespaceLabel], Name: labels[nameLabel], UID: types.UID(labels[uidLabel])}
}
