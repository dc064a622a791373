package issuer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"
)

// RenewAnnotation on a Secret asks for a new certificate, and is removed with it.
const RenewAnnotation = "nodewell.io/renew"

// externalAnnotation marks an object whose CA is someone else's. During an upgrade
// to other certificates, the outgoing pods would otherwise put ours back.
const externalAnnotation = "nodewell.io/external-ca"

const leafCert, leafKey = "tls.crt", "tls.key"

// object is one of the few objects that the issuer fills in. Whoever installs
// Nodewell creates them, so the issuer needs no right to create anything.
type object struct {
	client                dynamic.ResourceInterface
	kind, namespace, name string
	// foreign marks an object in a namespace that is not ours. Its owners may lock us
	// out of it, which must not stop a rotation.
	foreign bool
}

// The parts of each kind that matter here. k8s.io/api's types would link two API
// groups into nodemetadata for the sake of three fields.
type (
	secret struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Data     map[string][]byte `json:"data"`
	}
	trustHolder struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Data     map[string]string `json:"data"`     // Of a ConfigMap.
		Webhooks []webhook         `json:"webhooks"` // Of a webhook configuration.
	}
	webhook struct {
		Name         string `json:"name"`
		ClientConfig struct {
			CABundle []byte `json:"caBundle"`
		} `json:"clientConfig"`
	}
)

func (s *secret) wantsRenewal() bool { return metav1.HasAnnotation(s.Metadata, RenewAnnotation) }

func (s *secret) leaf(now time.Time) *keyPair {
	return parseKeyPair(s.Data[leafCert], s.Data[leafKey], now)
}

func get[T any](ctx context.Context, o object) (*T, error) {
	live, err := o.client.Get(ctx, o.name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading %s %s: %w", o.kind, path.Join(o.namespace, o.name), err)
	}
	into := new(T)
	return into, runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, into)
}

// patch sets one top-level field, unless the object has changed since it was read.
// That lock is all that keeps the replicas from undoing each other's work.
func (o object) patch(ctx context.Context, read *metav1.ObjectMeta, field string, value any) error {
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": read.ResourceVersion, "annotations": map[string]any{RenewAnnotation: nil}},
		field:      value,
	})
	if err != nil {
		return err
	}
	patched, err := o.client.Patch(ctx, o.name, types.StrategicMergePatchType, patch, metav1.PatchOptions{FieldManager: "nodewell-issuer"})
	if err != nil {
		return fmt.Errorf("writing %s %s: %w", o.kind, path.Join(o.namespace, o.name), err)
	}
	read.ResourceVersion = patched.GetResourceVersion()
	delete(read.Annotations, RenewAnnotation)
	return nil
}

// save writes data, in which nil removes a key, if it is new or renewal was asked for.
func (o object) save(ctx context.Context, s *secret, data map[string][]byte) error {
	changed := s.wantsRenewal()
	for key, value := range data {
		changed = changed || !bytes.Equal(s.Data[key], value)
	}
	if !changed {
		return nil
	}
	s.Data = data
	return o.patch(ctx, &s.Metadata, "data", data)
}

func (o object) publish(ctx context.Context, holder *trustHolder, bundle []byte) error {
	if metav1.HasAnnotation(holder.Metadata, externalAnnotation) {
		return nil
	}
	if o.kind == configMapKind && holder.Data[currentCert] != string(bundle) {
		return o.patch(ctx, &holder.Metadata, "data", map[string]string{currentCert: string(bundle)})
	}
	changed := false
	for i := range holder.Webhooks {
		config := &holder.Webhooks[i].ClientConfig
		changed = changed || !bytes.Equal(config.CABundle, bundle)
		config.CABundle = bundle
	}
	if !changed {
		return nil
	}
	return o.patch(ctx, &holder.Metadata, "webhooks", holder.Webhooks)
}

// watch calls changed whenever the object may have changed, until ctx ends. Each
// new watch begins with the object as it is, so nothing is missed between two.
func (o object) watch(ctx context.Context, changed func()) {
	delay := wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.5, Steps: 8, Cap: 2 * time.Minute}.DelayWithReset(clock.RealClock{}, 10*time.Minute)
	_ = delay.Until(ctx, true, false, func(ctx context.Context) (bool, error) {
		w, err := o.client.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + o.name})
		if err != nil {
			changed()         // Reading it reports the cause, and stands in for the watch.
			return false, nil // An error would end the retries.
		}
		defer w.Stop()
		for range w.ResultChan() {
			changed()
		}
		return false, nil
	})
}
