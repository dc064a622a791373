package driver

import (
	"cmp"
	"crypto/sha256"
	"math/big"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
	"github.com/nodewell-io/nodewell/sparkop/internal/sparkconf"
)

// ID returns Spark's ID for the current attempt, from which its objects take their names.
func ID(app *sparkv1.SparkApplication) string {
	if id := app.Spec.SparkConf["spark.app.id"]; id != "" {
		return id
	}
	id := app.Name + "-" + attemptID(app)
	if len(id) > 46 {
		return id[:9] + "-" + digest(app.Namespace, app.Name, attemptID(app))
	}
	return id
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	return new(big.Int).SetBytes(sum[:]).Text(36)[:36]
}

func confMapName(id string) string     { return id + "-spark-drv-conf-map" }
func templateMapName(id string) string { return id + "-driver-podspec-conf-map" }

func (b *builder) podName() string { return cmp.Or(b.Get(k+"driver.pod.name"), b.id+"-driver") }

// newBuilder works out the effective properties.
func newBuilder(app *sparkv1.SparkApplication) *builder {
	b := &builder{Conf: sparkconf.New(app.Spec.SparkConf, app.Spec.RuntimeVersions.SparkVersion), app: app, id: ID(app)}
	b.Set("spark.app.id", b.id)
	b.Set(k+"namespace", app.Namespace)
	for key, value := range b.ownLabels() {
		for _, prefix := range []string{"driver.label.", "driver.service.label.", "executor.label."} {
			b.Set(k+prefix+key, value)
		}
	}
	if b.Has("spark.app.name") {
		b.Set("spark.app.name", app.Name)
	}
	b.Default("spark.master", cmp.Or(b.Get("spark.master.url.prefix"), "k8s://")+"https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT")
	b.Default(k+"driver.annotateExitException", "true")
	b.Default(k+"executor.useDriverPodIP", "true")
	// Against a standalone master Spark makes up no secret, and with none it would not start.
	if !strings.HasPrefix(b.Get("spark.master"), "spark://") || b.Has("spark.authenticate.secret") {
		b.Default("spark.authenticate", "true")
		b.Default("spark.io.encryption.enabled", "true")
	}
	if !sparkconf.Dynamic(b.Values) && app.Spec.ApplicationTolerations.RestartConfig.RestartPolicy.Never() {
		b.Default(k+"executor.deleteOnTermination", "false")
	}
	if app.Spec.Files != "" {
		b.Default("spark.files", app.Spec.Files)
	}
	b.main = b.mainResource()
	return b
}

func (b *builder) ownLabels() map[string]string {
	return map[string]string{sparkv1.OperatorLabel: sparkv1.OperatorName, sparkv1.ApplicationLabel: b.app.Name}
}

const (
	pythonRunner = "org.apache.spark.deploy.PythonRunner"
	rRunner      = "org.apache.spark.deploy.RRunner"
	noResource   = "spark-internal"
)

// mainResource is what the driver runs, and the field that names it.
type mainResource struct{ field, uri, language, class string }

func (b *builder) mainResource() mainResource {
	switch spec := &b.app.Spec; {
	case spec.Jars != "":
		b.Default("spark.jars", spec.Jars)
		return mainResource{"spec.jars", spec.Jars, "java", spec.MainClass}
	case spec.PyFiles != "":
		script, libraries := spec.PyFiles, spec.PyFiles
		if spec.MainClass == pythonRunner {
			script, libraries, _ = strings.Cut(spec.PyFiles, ",")
		}
		if strings.TrimSpace(libraries) != "" {
			b.Default("spark.submit.pyFiles", libraries)
		}
		return mainResource{"spec.pyFiles", script, "python", cmp.Or(spec.MainClass, pythonRunner)}
	case spec.SparkRFiles != "":
		return mainResource{"spec.sparkRFiles", spec.SparkRFiles, "r", cmp.Or(spec.MainClass, rRunner)}
	default:
		return mainResource{"spec.mainClass", noResource, "java", spec.MainClass}
	}
}

var schemePattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)

// onSubmitter reports whether spark-submit would read the URI from its own disk.
func onSubmitter(uri string) bool {
	return uri != noResource && (!schemePattern.MatchString(uri) || strings.HasPrefix(strings.ToLower(uri), "file:"))
}

const localFileAdvice = "names a file on the operator's disk; use local:// for one in the image, or a remote URI"

// refuseUnsupported refuses what would need a JVM or the operator's own files.
func (b *builder) refuseUnsupported() {
	if b.app.Spec.DeploymentMode == sparkv1.ClientMode {
		b.Check(&InvalidError{"spec.deploymentMode", "only ClusterMode is supported"})
	}
	if len(b.app.Name) > validation.LabelValueMaxLength {
		b.Refuse("metadata.name", "must fit in a label, which holds %d characters", validation.LabelValueMaxLength)
	}
	if len(b.List(k+"driver.pod.featureSteps")) > 0 {
		b.Refuse(k+"driver.pod.featureSteps", "custom steps need a JVM; use spec.driverSpec.podTemplateSpec")
	}
	if onSubmitter(b.main.uri) {
		b.Refuse(b.main.field, localFileAdvice)
	}
	for _, key := range []string{"spark.jars", "spark.files", "spark.archives", "spark.submit.pyFiles", "spark.kerberos.keytab"} {
		for _, uri := range b.List(key) {
			if onSubmitter(uri) {
				b.Refuse(key, "%q %s", uri, localFileAdvice)
			}
		}
	}
	for _, key := range []string{"kerberos.krb5.path", "authenticate.driver.caCertFile", "authenticate.driver.clientCertFile", "authenticate.driver.clientKeyFile"} {
		if b.Has(k + key) {
			b.Refuse(k+key, "names a file on the operator's disk; mount a ConfigMap or a Secret instead")
		}
	}
	if b.rawTemplate(sparkv1.Executor) != nil {
		b.requireTemplateStep("spec.executorSpec")
	}
	if b.colocates() {
		b.requireTemplateStep(sparkv1.ColocateAnnotation)
	}
	b.volumes(sparkv1.Executor) // Otherwise the driver would find the mistake, after it has started.
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// label runs whatever steps are excluded, since the operator finds its driver by these labels.
func (b *builder) label() {
	name := notInLabel.ReplaceAllString(strings.ToLower(cmp.Or(b.Get("spark.app.name"), "spark")), "-")
	reserved := map[string]string{
		sparkv1.AppIDLabel:   b.id,
		sparkv1.RoleLabel:    sparkv1.Driver,
		sparkv1.VersionLabel: b.app.Spec.RuntimeVersions.SparkVersion,
		"spark-app-name":     strings.Trim(name, "-"),
	}
	if problems := validation.IsDNS1123Subdomain(b.id); len(problems) > 0 || len(b.id) > validation.LabelValueMaxLength {
		b.Refuse("spark.app.id", "%q must be a lower-case DNS name of at most 63 characters, since objects are named after it", b.id)
	}
	custom := b.substituted(k + "driver.label.")
	for key, value := range sparkconf.Sorted(custom) {
		if _, ok := reserved[key]; ok {
			b.Refuse(k+"driver.label."+key, "Spark reserves this label")
		}
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
			b.Refuse(k+"driver.label."+key, "%s", problems[0])
		}
	}
	b.selector = podspec.Merge(custom, reserved)
	b.pod.Labels = podspec.Merge(b.pod.Labels, b.selector)
}

// substituted returns the labels or annotations under a prefix, with Spark's placeholders filled in.
func (b *builder) substituted(prefix string) map[string]string {
	values := b.Under(prefix)
	for key, value := range values {
		values[key] = strings.ReplaceAll(strings.ReplaceAll(value, "{{APP_ID}}", b.id), "{{EXECUTOR_ID}}", "")
	}
	return values
}
