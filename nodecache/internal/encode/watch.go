package encode

import (
	"bytes"
	"io"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodewell-io/nodewell/nodecache/internal/store"
)

// EventWriter writes the body of a watch.
type EventWriter struct {
	format  Format
	objects runtime.Encoder
	events  streaming.Encoder
	buffer  bytes.Buffer
}

// NewEventWriter returns an EventWriter on w.
func (f Format) NewEventWriter(w io.Writer) *EventWriter {
	info := f.serializers()
	events := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(w), info.StreamSerializer.Serializer)
	return &EventWriter{format: f, objects: info.Serializer, events: events}
}

// Write writes events.
func (w *EventWriter) Write(events []store.Event) error {
	for _, event := range events {
		object := event.Object(w.format.MetadataOnly)
		object.GetObjectKind().SetGroupVersionKind(w.format.kind(false))
		if err := w.write(event.Type, object); err != nil {
			return err
		}
	}
	return nil
}

// WriteError writes the event that ends a watch with an error.
func (w *EventWriter) WriteError(err *apierrors.StatusError) error {
	return w.write(watch.Error, statusOf(err))
}

func (w *EventWriter) write(kind watch.EventType, object runtime.Object) error {
	w.buffer.Reset()
	if err := w.objects.Encode(object, &w.buffer); err != nil {
		return err
	}
	return w.events.Encode(&metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Raw: w.buffer.Bytes()}})
}

// Error returns the body of a failed request.
func (f Format) Error(err *apierrors.StatusError) ([]byte, error) {
	return runtime.Encode(f.serializers().Serializer, statusOf(err))
}

func statusOf(err *apierrors.StatusError) *metav1.Status {
	status := err.Status()
	status.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Status"))
	return &status
}
