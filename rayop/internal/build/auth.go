package build

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

const (
	envAuthMode = "RAY_AUTH_MODE"
	secretKey   = ray.AuthSecretKey
)

// addAuth gives a container that talks to Ray its credentials.
func (b Builder) addAuth(pod *corev1.PodSpec, container *corev1.Container) {
	if !ray.TokenAuth(b.cluster) {
		return
	}
	setEnv(container, value(envAuthMode, string(rayv1.AuthModeToken)))
	if !ray.KubernetesAuth(b.cluster) {
		secret := corev1.LocalObjectReference{Name: cmp.Or(b.userSecret(), ray.ShortName(b.cluster.Name))}
		defaultEnv(container, corev1.EnvVar{Name: "RAY_AUTH_TOKEN", ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: secret, Key: secretKey},
		}})
		return
	}
	setEnv(container, value("RAY_ENABLE_K8S_TOKEN_AUTH", "true"))
	mount(pod, container,
		corev1.VolumeMount{Name: "ray-token", MountPath: "/var/run/secrets/ray.io/serviceaccount", ReadOnly: true},
		corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
		}}})
}

func (b Builder) userSecret() string { return ptr.Deref(b.cluster.Spec.AuthOptions.SecretName, "") }

// AuthSecret returns a Secret with a new token, or nil if the cluster needs none
// from rayop.
func (b Builder) AuthSecret() *corev1.Secret {
	if !ray.TokenAuth(b.cluster) || ray.KubernetesAuth(b.cluster) || b.userSecret() != "" {
		return nil
	}
	token := make([]byte, 32)
	_, _ = rand.Read(token) // It never fails.
	return &corev1.Secret{
		ObjectMeta: b.childMeta(ray.ShortName(b.cluster.Name)),
		Data:       map[string][]byte{secretKey: base64.StdEncoding.AppendEncode(nil, token)},
	}
}
