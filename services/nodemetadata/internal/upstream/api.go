// Package upstream reads Nodes from the API server: the one watch that feeds the
// store, and single live reads.
package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/nodewell-io/nodewell/services/kuberest"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/strip"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/wire"
)

// API is the API server's collection of Nodes.
type API struct {
	client      *rest.RESTClient
	annotations strip.Allowlist
}

// NewAPI returns the Nodes of the API server at config.
func NewAPI(config *rest.Config, annotations strip.Allowlist) (*API, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true // Both ends would spend more on it than on the Nodes.
	client, err := kuberest.New(config)
	if err != nil {
		return nil, err
	}
	return &API{client: client, annotations: annotations}, nil
}

// Get reads one Node as it is now, and not as the API server has cached it.
func (a *API) Get(ctx context.Context, name string) (strip.Node, error) {
	result := a.nodes().Suffix(name).Do(ctx)
	if err := result.Error(); err != nil {
		return strip.Node{}, fmt.Errorf("reading Node %s: %w", name, err)
	}
	body, _ := result.Raw()
	object, err := unwrap(body)
	if err != nil {
		return strip.Node{}, err
	}
	return strip.New(a.annotations).Strip(object)
}

// nodes starts a request. It is never retried behind our back, as that would hide
// an outage from those who rely on us to report it.
func (a *API) nodes() *rest.Request {
	return a.client.Get().AbsPath("/api/v1/nodes").MaxRetries(0)
}

// unwrap takes an object out of Kubernetes' envelope: a magic number, then a
// runtime.Unknown.
func unwrap(envelope []byte) ([]byte, error) {
	const unknownRaw = 2
	unknown, isProtobuf := bytes.CutPrefix(envelope, []byte("k8s\x00"))
	if !isProtobuf {
		return nil, errors.New("the API server's answer is not protobuf")
	}
	var r wire.Reader
	object := r.Find(unknown, unknownRaw).Bytes
	if r.Err != nil {
		return nil, fmt.Errorf("decoding the API server's answer: %w", r.Err)
	}
	return object, nil
}
