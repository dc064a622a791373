// Package cronapi defines RayCronJob. KubeRay changed the shape of its template in
// v1.8 without a new API version, and this type reads both.
//
// +groupName=ray.io
// +versionName=v1
package cronapi

import (
	"encoding/json"
	"errors"
	"regexp"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"
)

// RayCronJob creates RayJobs on a schedule.
//
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=all
// +kubebuilder:printcolumn:name="schedule",type=string,JSONPath=".spec.schedule"
// +kubebuilder:printcolumn:name="timezone",type=string,JSONPath=".spec.timeZone"
// +kubebuilder:printcolumn:name="last schedule",type=date,JSONPath=".status.lastScheduleTime"
// +kubebuilder:printcolumn:name="age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="suspend",type=boolean,JSONPath=".spec.suspend"
type RayCronJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec   `json:"spec,omitempty"`
	Status Status `json:"status,omitempty"`
}

// Spec says what to run, and when.
type Spec struct {
	// JobTemplate is a RayJob's spec, either bare or under spec beside its metadata.
	// +kubebuilder:pruning:PreserveUnknownFields
	JobTemplate runtime.RawExtension `json:"jobTemplate"`
	// Schedule has cron's five fields, or is a descriptor such as @daily.
	Schedule string `json:"schedule"`
	// TimeZone names the schedule's zone, such as Asia/Taipei. Without one it is rayop's.
	// +kubebuilder:validation:MinLength=1
	TimeZone *string `json:"timeZone,omitempty"`
	// Suspend stops new jobs, and leaves running ones alone.
	Suspend *bool `json:"suspend,omitempty"`
}

// Status is what has run.
type Status struct {
	// LastScheduleTime is the tick of the latest job.
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
}

// Template is a job template of either shape.
type Template struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	// Spec is as written, so that the API server defaults it as it would a RayJob's.
	Spec json.RawMessage `json:"spec"`
	// Bare says that the template was a spec alone.
	Bare bool `json:"-"`
}

// hugeQuantity starts a string such as "1e-999999999", which takes minutes to parse as
// a quantity. Spoilt, it fails at once if it is one, and is still text if it is not.
var hugeQuantity = regexp.MustCompile(`"([\s\pZ\x{85}]*[+-]?[0-9.]*[eE][+-]?\d{3})`)

// Template parses the job template. The CRD cannot describe both shapes, so this
// is what finds a misspelt field. spec is for validation only.
func (s *Spec) Template() (t Template, spec rayv1.RayJobSpec, err error) {
	var shape struct{ Spec json.RawMessage }
	if err = json.Unmarshal(s.JobTemplate.Raw, &shape); err != nil {
		return t, spec, errors.New("must be an object")
	}
	if shape.Spec == nil {
		t = Template{Spec: s.JobTemplate.Raw, Bare: true}
	} else if err = decodeStrictly(s.JobTemplate.Raw, &t); err != nil {
		return t, spec, err
	}
	err = decodeStrictly(hugeQuantity.ReplaceAll(t.Spec, []byte(`"x$1`)), &spec)
	return t, spec, err
}

func decodeStrictly(data []byte, into any) error {
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	return errors.Join(append(unknown, err)...)
}
