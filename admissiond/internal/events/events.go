// Package events records warnings on pods without a clientset.
package events

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
)

// Recorder writes events in the background, and counts repeats.
type Recorder struct{ recorder record.EventRecorder }

// NewRecorder returns a Recorder that works until ctx ends.
func NewRecorder(ctx context.Context, api rest.Interface, component string) Recorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(sink{api})
	return Recorder{broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: component})}
}

// Warn records a warning on a pod.
func (r Recorder) Warn(namespace, name string, uid types.UID, reason, message string) {
	pod := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: namespace, Name: name, UID: uid}
	r.recorder.Event(pod, corev1.EventTypeWarning, reason, message)
}

type sink struct{ api rest.Interface }

func (s sink) Create(e *corev1.Event) (*corev1.Event, error) { return send(s.api.Post().Body(e), e) }

func (s sink) Update(e *corev1.Event) (*corev1.Event, error) {
	return send(s.api.Put().Name(e.Name).Body(e), e)
}

func (s sink) Patch(e *corev1.Event, patch []byte) (*corev1.Event, error) {
	return send(s.api.Patch(types.StrategicMergePatchType).Name(e.Name).Body(patch), e)
}

func send(request *rest.Request, e *corev1.Event) (*corev1.Event, error) {
	stored := &corev1.Event{}
	return stored, request.AbsPath("/api/v1").Namespace(e.Namespace).Resource("events").
		Timeout(10 * time.Second).Do(context.Background()).Into(stored)
}
