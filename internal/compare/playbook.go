package compare

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/operator/runner"
	"github.com/reeve/reeve/internal/project/launch"
)

// playbookFailure is the end of what an ansible-playbook that failed printed.
type playbookFailure string

func (f playbookFailure) Error() string { return string(f) }

// errRequeued ends a run at its requeue_after.
var errRequeued = errors.New("the role has asked for another run")

func failureIn(output []byte) playbookFailure {
	output, _, _ = bytes.Cut(output, []byte("\nPLAY RECAP"))
	text := strings.TrimSpace(string(output[max(0, bytes.LastIndex(output, []byte("\nTASK ["))):]))
	// A message may quote a whole template before it gives the cause.
	const kept = 750
	if len(text) > 2*kept {
		text = strings.ToValidUTF8(text[:kept]+" … "+text[len(text)-kept:], "")
	}
	if strings.Contains(text, "couldn't resolve module/action") {
		text += "\nInstall the role's collections: ansible-galaxy collection install -r requirements.yml"
	}
	return playbookFailure(text)
}

// playbook runs ansible-playbook with the files, directory and environment that ansible-operator gives it.
func (a *ansibleOperator) playbook(ctx context.Context, r resource, finalize bool) (Cost, error) {
	target, settings := r.watch.Target, a.Operator.Program.Engine.Settings()
	if finalize {
		target = r.watch.Finalizer.Target
	}
	vars, err := a.extraVars(ctx, r, r.watch.Vars, target.Vars)
	if err != nil {
		return Cost{}, err
	}
	// Roles read the kind from the inventory's path, so this is as deep as ansible-operator's.
	dir := filepath.Join(a.dir, "runner", r.watch.Group, r.watch.Version, r.watch.Kind, r.GetNamespace(), r.GetName())
	inventory, varsFile := filepath.Join(dir, "inventory", "hosts"), filepath.Join(dir, "vars.json")
	host := map[string]any{
		"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}",
		"meta": vars["ansible_operator_meta"], // Roles for operator-sdk 0.x read this.
	}
	files := map[string]any{
		varsFile:  vars,
		inventory: map[string]any{"all": map[string]any{"hosts": map[string]any{"localhost": host}}},
	}
	playbook, rolesPath := target.Playbook, settings.RolesPath
	if playbook == "" {
		playbook = filepath.Join(dir, "project", "role.yml")
		rolesPath = append([]string{filepath.Dir(target.Role)}, rolesPath...)
		files[playbook] = []map[string]any{{"hosts": "localhost", "roles": []string{filepath.Base(target.Role)}}}
	}
	for path, content := range files {
		data, err := json.Marshal(content)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			return Cost{}, err
		}
	}

	args := []string{"--inventory", inventory, "--extra-vars", "@" + varsFile}
	args = slices.Concat(args, slices.Repeat([]string{"-v"}, a.Options.Play.Verbosity), a.AnsibleArgs, []string{playbook})
	return a.run(ctx, args, rolesPath)
}

func (a *ansibleOperator) run(ctx context.Context, args, rolesPath []string) (Cost, error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	a.interrupt.Store(&interrupt)
	command := exec.CommandContext(ctx, "ansible-playbook", args...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	var output bytes.Buffer
	both := io.MultiWriter(a.log, &output)
	command.Dir, command.Stdout, command.Stderr = a.Operator.Program.Engine.Settings().Root, both, both
	if launch.ReadDeployment(a.Operator.Root).File == "" {
		command.Env = []string{"ANSIBLE_GATHERING=explicit"} // operator-sdk's Deployment says so.
	}
	command.Env = slices.Concat(command.Env, os.Environ(), a.env, []string{
		"KUBECONFIG=" + a.Kubeconfig(), "K8S_AUTH_KUBECONFIG=" + a.Kubeconfig(),
		// kubectl and kubernetes.core keep what a server serves by its port, which a later cluster may have too.
		"KUBECACHEDIR=" + filepath.Join(a.dir, "kubectl-cache"), "TMPDIR=" + a.dir,
		"ANSIBLE_ROLES_PATH=" + strings.Join(rolesPath, ":"), "ANSIBLE_NOCOLOR=1",
	})
	began := time.Now()
	err := command.Run()
	state := command.ProcessState
	if state == nil {
		return Cost{}, fmt.Errorf("ansible-playbook: %w", err)
	}
	if err != nil && ctx.Err() == nil {
		return Cost{}, failureIn(output.Bytes())
	}
	return Cost{CPU: state.UserTime() + state.SystemTime(), Wall: time.Since(began)}, context.Cause(ctx)
}

// extraVars returns the variables that ansible-operator makes of the resource as it is now, and of the watch's own.
func (a *ansibleOperator) extraVars(ctx context.Context, r resource, own ...*value.Dict) (map[string]any, error) {
	live, err := r.endpoint.Get(ctx, r.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	spec, ok := live.Object["spec"].(map[string]any)
	if !ok {
		spec = map[string]any{}
	}
	same := func(text string) string { return text }
	key, text := same, func(text string) any { return text }
	if r.watch.SnakeCaseParameters {
		key = runner.SnakeCase
	}
	if a.marksUnsafe(r.watch) {
		text = func(text string) any { return map[string]string{"__ansible_unsafe": text} }
	}
	vars, name := convert(spec, key, text).(map[string]any), runner.ObjectVar(r.watch.GroupKind())
	vars[name], vars[name+"_spec"] = live.Object, convert(spec, same, text)
	vars["ansible_operator_meta"] = map[string]any{"name": r.GetName(), "namespace": r.GetNamespace()}
	for _, dict := range own {
		var more map[string]any
		text, err := pyjson.Append(nil, dict)
		if err := errors.Join(err, json.Unmarshal(text, &more)); err != nil {
			return nil, err
		}
		maps.Copy(vars, more)
	}
	return vars, nil
}

// marksUnsafe reads the watch's markUnsafe as ansible-operator does, for which it is false by default.
func (a *ansibleOperator) marksUnsafe(watch *runner.Watch) bool {
	var entries []struct{ MarkUnsafe bool }
	_ = yaml.Unmarshal([]byte(a.Operator.Program.File.Text), &entries) // It has been read once.
	i := slices.Index(a.Operator.Program.Watches, watch)
	return i < len(entries) && entries[i].MarkUnsafe
}

// convert copies a value with other keys and other texts.
func convert(v any, key func(string) string, text func(string) any) any {
	switch v := v.(type) {
	case string:
		return text(v)
	case map[string]any:
		converted := make(map[string]any, len(v))
		for name, item := range v {
			converted[key(name)] = convert(item, key, text)
		}
		return converted
	case []any:
		converted := make([]any, len(v))
		for i, item := range v {
			converted[i] = convert(item, key, text)
		}
		return converted
	}
	return v
}
