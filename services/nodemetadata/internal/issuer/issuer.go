// Package issuer is Nodewell's certificate authority. It keeps a CA in a Secret,
// publishes it to ConfigMaps and to webhook configurations, and keeps a current
// certificate in each of a list of Secrets.
//
// Every replica runs it, with no leader: all state is in those objects, and every
// write is conditional on what was read.
package issuer

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	configMapKind = "ConfigMap"
	passTimeout   = 30 * time.Second
	retryInterval = 5 * time.Second
)

// Options names the objects to fill in.
type Options struct {
	// Namespace holds the Secrets.
	Namespace string
	// CASecret holds the CA's key. No pod should mount it.
	CASecret string
	// CAConfigMaps get the certificates to trust, as ca.crt. Each is [<namespace>/]<name>.
	CAConfigMaps []string
	// Webhooks get them as caBundle. Each is <resource>/<name>.
	Webhooks []string
	// Leaves are the certificates to issue.
	Leaves []Leaf
	// Serve is the Secret, among Leaves, whose certificate this process presents.
	Serve string
	// Overlap is how long a CA is trusted before it signs, and after it has stopped.
	Overlap time.Duration
}

// Issuer keeps the objects current.
type Issuer struct {
	options Options
	log     *slog.Logger
	now     func() time.Time
	expiry  *prometheus.GaugeVec
	serving atomic.Pointer[tls.Certificate]

	ca      object
	holders []object
	leaves  []object // In the order of options.Leaves.
}

// New returns an Issuer that has done nothing yet.
func New(config *rest.Config, o Options, log *slog.Logger, registerer prometheus.Registerer) (*Issuer, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making an API client: %w", err)
	}
	core := func(resource, kind, name string) object {
		namespace, local, qualified := strings.Cut(name, "/")
		if !qualified {
			namespace, local = o.Namespace, name
		}
		return object{client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).Namespace(namespace), kind, namespace, local, namespace != o.Namespace}
	}
	i := &Issuer{
		options: o, log: log, now: time.Now,
		ca: core("secrets", "Secret", o.CASecret),
		expiry: promauto.With(registerer).NewGaugeVec(prometheus.GaugeOpts{
			Name: "nodemetadata_certificate_expiry_timestamp_seconds", Help: "When the certificate in each Secret expires, or 0 if it has none that can be read.",
		}, []string{"secret"}),
	}
	for _, name := range o.CAConfigMaps {
		i.holders = append(i.holders, core("configmaps", configMapKind, name))
	}
	for _, leaf := range o.Leaves {
		i.leaves = append(i.leaves, core("secrets", "Secret", leaf.Secret))
	}
	for _, webhook := range o.Webhooks {
		resource, name, _ := strings.Cut(webhook, "/")
		webhooks := client.Resource(schema.GroupVersionResource{Group: "admissionregistration.k8s.io", Version: "v1", Resource: resource})
		i.holders = append(i.holders, object{client: webhooks, kind: resource, name: name})
	}
	return i, nil
}

// Certificate is a [tls.Config]'s GetCertificate. It comes from the API and not from
// a volume, which the kubelet may take a minute to fill.
func (i *Issuer) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := i.serving.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, fmt.Errorf("no certificate has been issued in Secret %s yet", i.options.Serve)
}

// Run keeps the objects current until ctx ends.
func (i *Issuer) Run(ctx context.Context) {
	changed := make(chan struct{}, 1)
	var watches sync.WaitGroup
	defer watches.Wait()
	for _, o := range slices.Concat([]object{i.ca}, i.holders, i.leaves) {
		watches.Go(func() {
			o.watch(ctx, func() {
				select {
				case changed <- struct{}{}:
				default:
				}
			})
		})
	}
	for ctx.Err() == nil {
		due, err := i.reconcile(ctx)
		if err != nil {
			due = i.now().Add(retryInterval)
			if !apierrors.IsConflict(err) && ctx.Err() == nil { // A conflict is the other replica at work.
				i.log.WarnContext(ctx, "Certificates are not up to date", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(due.Sub(i.now())):
		}
	}
}
