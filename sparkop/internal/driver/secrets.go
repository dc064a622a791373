package driver

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodewell-io/nodewell/sparkop/internal/sparkconf"
)

const authenticate = k + "authenticate.driver."

func (b *builder) credentials() {
	if b.Has(authenticate + "oauthToken") {
		b.mountToken()
	} else if account := b.Get(authenticate + "serviceAccountName"); account != "" {
		b.pod.Spec.ServiceAccountName, b.pod.Spec.DeprecatedServiceAccount = account, account
	}
	for key := range b.Values {
		if strings.HasSuffix(key, "oauthToken") {
			b.Set(key, "<present_but_redacted>")
		}
	}
}

func (b *builder) mountToken() {
	const dir, file = "/mnt/secrets/spark-kubernetes-credentials", "oauth-token"
	secret := &corev1.Secret{ObjectMeta: b.meta(b.prefix + "-kubernetes-credentials"), Immutable: new(true)}
	secret.Data = map[string][]byte{file: []byte(b.Get(authenticate + "oauthToken"))}
	b.add(secret)
	b.mount(corev1.VolumeMount{Name: "kubernetes-credentials", MountPath: dir}, secretVolume(secret.Name))
	b.Default(authenticate+"mounted.oauthTokenFile", dir+"/"+file)
}

func (b *builder) mountSecrets() {
	for name, path := range sparkconf.Sorted(b.Under(k + "driver.secrets.")) {
		b.mount(corev1.VolumeMount{Name: name + "-volume", MountPath: path}, secretVolume(name))
	}
}

func (b *builder) envSecrets() {
	const prefix = k + "driver.secretKeyRef."
	for name, reference := range sparkconf.Sorted(b.Under(prefix)) {
		secret, key, _ := strings.Cut(reference, ":")
		if secret == "" || key == "" || strings.Contains(key, ":") {
			b.Refuse(prefix+name, "must have the form secret:key")
		}
		b.container.Env = append(b.container.Env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: key},
		}})
	}
}

func (b *builder) hadoop() {
	const dir = "/opt/hadoop/conf"
	if name := b.Get(k + "hadoop.configMapName"); name != "" {
		b.mount(corev1.VolumeMount{Name: "hadoop-properties", MountPath: dir}, configMapVolume(name))
		b.env("HADOOP_CONF_DIR", dir)
		b.Set(k+"executor.hadoopConfigMapName", name)
	}
}

func (b *builder) kerberos() {
	const keytab, secret, item = "spark.kerberos.keytab", k + "kerberos.tokenSecret.name", k + "kerberos.tokenSecret.itemKey"
	b.bothOrNeither(keytab, "spark.kerberos.principal")
	b.bothOrNeither(secret, item)
	if b.Has(keytab) && !strings.HasPrefix(b.Get(keytab), "local:") {
		b.Refuse(keytab, "must be a local:// URI, for a file in the image or a mounted Secret")
	}
	if name := b.Get(k + "kerberos.krb5.configMapName"); name != "" {
		b.mount(corev1.VolumeMount{Name: "krb5-file", MountPath: "/etc/krb5.conf", SubPath: "krb5.conf"}, configMapVolume(name))
	}
	if b.Has(secret) {
		const dir = "/mnt/secrets/hadoop-credentials"
		b.mount(corev1.VolumeMount{Name: "hadoop-secret", MountPath: dir}, secretVolume(b.Get(secret)))
		b.env("HADOOP_TOKEN_FILE_LOCATION", dir+"/"+b.Get(item))
	}
}

func (b *builder) bothOrNeither(one, other string) {
	if b.Has(one) != b.Has(other) {
		b.Refuse(one+" and "+other, "set both or neither")
	}
}
