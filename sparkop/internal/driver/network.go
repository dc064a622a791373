package driver

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
)

const (
	rpcPortKey, defaultRPCPort     = "spark.driver.port", 7078
	blockPortKey, defaultBlockPort = "spark.driver.blockManager.port", 7079
)

// ports returns the driver's fixed ports. Spark picks one that is set to 0 when it starts.
func (b *builder) ports(blockManagerKey string) []corev1.ServicePort {
	ports := []corev1.ServicePort{
		{Name: "driver-rpc-port", Port: b.Port(rpcPortKey, defaultRPCPort)},
		{Name: "blockmanager", Port: b.Port(blockManagerKey, defaultBlockPort)},
		{Name: "spark-ui", Port: b.Port("spark.ui.port", 4040)},
		{Name: "spark-connect", Port: b.Port("spark.connect.grpc.binding.port", 15002), AppProtocol: new("grpc")},
	}
	for i := range ports {
		ports[i].Protocol, ports[i].TargetPort = corev1.ProtocolTCP, intstr.FromInt32(ports[i].Port)
	}
	return slices.DeleteFunc(ports, func(p corev1.ServicePort) bool { return p.Port == 0 })
}

func (b *builder) service() {
	for _, key := range []string{"spark.driver.host", "spark.driver.bindAddress"} {
		if b.Has(key) {
			b.Refuse(key, "cannot be set, since the driver's address comes from its pod and its Service")
		}
	}
	name := b.prefix + "-driver-svc"
	if len(validation.IsDNS1035Label(name)) > 0 {
		name = "spark-" + digest(b.app.Namespace, b.prefix) + "-driver-svc"
	}
	const prefix = k + "driver.service."
	service := &corev1.Service{ObjectMeta: b.meta(name), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: b.selector, Ports: b.ports(blockPortKey),
		IPFamilyPolicy:           new(corev1.IPFamilyPolicy(cmp.Or(b.Get(prefix+"ipFamilyPolicy"), string(corev1.IPFamilyPolicySingleStack)))),
		PublishNotReadyAddresses: b.Bool(prefix + "publishNotReadyAddresses"),
	}}
	// Left unset, the family is the cluster's own, which need not be IPv4.
	for _, family := range b.List(prefix + "ipFamilies") {
		service.Spec.IPFamilies = append(service.Spec.IPFamilies, corev1.IPFamily(family))
	}
	service.Labels, service.Annotations = b.Under(prefix+"label."), b.Under(prefix+"annotation.")
	b.add(service)

	b.Set("spark.driver.host", name+"."+b.app.Namespace+".svc")
	b.Default(rpcPortKey, fmt.Sprint(defaultRPCPort))
	b.Default(blockPortKey, fmt.Sprint(defaultBlockPort))
}

func (b *builder) networkPolicy() {
	b.add(&networkingv1.NetworkPolicy{ObjectMeta: b.meta(b.prefix + "-policy"), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{sparkv1.AppIDLabel: b.id, sparkv1.RoleLabel: sparkv1.Executor}},
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{
			{PodSelector: &metav1.LabelSelector{MatchLabels: map[string]string{sparkv1.AppIDLabel: b.id}}},
		}}},
	}})
}
