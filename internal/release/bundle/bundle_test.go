package bundle_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/reeve/reeve/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The test plays OLM's part: it makes what the ClusterServiceVersion describes, for two target namespaces.
func TestInstalledBundleReconcilesAsItsAccount(t *testing.T) {
	cluster, dir := testenv.Cluster(t), t.TempDir()
	reeve := func(line string) string {
		t.Helper()
		var stderr bytes.Buffer
		command := exec.Command(testenv.Reeve(t), strings.Fields(line)...)
		command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "KUBECONFIG="+cluster.Kubeconfig), &stderr
		output, err := command.Output()
		if err != nil {
			t.Fatalf("reeve %s: %v\n%s", line, err, &stderr)
		}
		return strings.TrimSpace(string(output))
	}
	reeve("init app --api-version bundle.example.com/v1 --kind Shop")
	reeve("bundle app --image example.com/team/shop:v1 --version 1.0.0 --no-scenarios")
	bundle := must(manifests.GetBundleFromDir(filepath.Join(dir, "bundle")))
	validators := validation.DefaultBundleValidators.WithValidators(validation.OperatorHubV2Validator)
	for _, result := range validators.Validate(bundle.ObjectsToValidate()...) {
		if result.HasError() {
			t.Error(result.Errors)
		}
	}

	own, outside, targets := cluster.Namespace(t), cluster.Namespace(t), []string{
		cluster.Namespace(t), cluster.Namespace(t),
	}
	client, ctx, create := kubernetes.NewForConfigOrDie(cluster.Config), t.Context(), metav1.CreateOptions{}
	install := bundle.CSV.Spec.InstallStrategy.StrategySpec
	pod := install.DeploymentSpecs[0].Spec.Template.Spec
	meta := metav1.ObjectMeta{Name: pod.ServiceAccountName}
	account := []rbacv1.Subject{{Kind: "ServiceAccount", Name: meta.Name, Namespace: own}}
	must(client.CoreV1().ServiceAccounts(own).Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, create))
	rbac := client.RbacV1()
	for _, namespace := range append(targets, own) {
		must(rbac.Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: install.Permissions[0].Rules}, create))
		must(rbac.RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{
			ObjectMeta: meta, Subjects: account, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
		}, create))
	}
	must(rbac.ClusterRoles().Create(ctx,
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: install.ClusterPermissions[0].Rules}, create))
	must(rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, Subjects: account, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: meta.Name},
	}, create))
	reeve("patch bundle/manifests/bundle.example.com_shops.yaml --apply")

	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("account", reeve("kubectl config view --flatten"))
	token := reeve("kubectl create token -n " + own + " " + meta.Name)
	reeve("kubectl --kubeconfig account config set-credentials operator --token " + token)
	reeve("kubectl --kubeconfig account config set-context --current --user operator --namespace " + own)

	container := pod.Containers[0]
	operator := exec.Command(testenv.Reeve(t), append([]string{"run"}, container.Args...)...)
	operator.Args = append(operator.Args, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	operator.Dir, operator.Env = filepath.Join(dir, "app"), []string{"KUBECONFIG=" + filepath.Join(dir, "account")}
	fields := map[string]string{
		"metadata.name": "shop-0", "metadata.namespace": own,
		"metadata.annotations['olm.targetNamespaces']": strings.Join(targets, ","),
	}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			variable.Value = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
		operator.Env = append(operator.Env, variable.Name+"="+variable.Value)
	}
	var log bytes.Buffer
	operator.Stderr = &log
	if err := operator.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = operator.Process.Kill()
		_ = operator.Wait()
		if t.Failed() || strings.Contains(log.String(), "orbidden") || strings.Contains(log.String(), "RBAC does not") {
			t.Errorf("the operator's log:\n%s", &log)
		}
	}()

	examples := bundle.CSV.Annotations["alm-examples"]
	write("examples.json", `{"apiVersion": "v1", "kind": "List", "items": `+examples+`}`)
	for _, namespace := range append([]string{outside}, targets...) {
		reeve("kubectl create -f examples.json -n " + namespace)
	}
	for _, namespace := range targets {
		reeve("kubectl wait shop/sample --for=condition=Ready --timeout=2m -n " + namespace)
	}
	if status := reeve("kubectl get shop/sample -o jsonpath={.status} -n " + outside); status != "" {
		t.Errorf("a resource outside the target namespaces has the status %s", status)
	}
}
