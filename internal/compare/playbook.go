package compare

import (
	"bytes"
	"cmp"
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

	"github.com/reeve/reeve/internal/ansible/py/pyjson"
	"github.com/reeve/reeve/internal/ansible/value"
	"github.com/reeve/reeve/internal/operator/runner"
)

// playbookFailure is the end of what an ansible-playbook that failed printed.
type playbookFailure string

func (f playbookFailure) Error() string { return string(f) }

func failureIn(output []byte) playbookFailure {
	const longest = 1500
	output, _, _ = bytes.Cut(output, []byte("\nPLAY RECAP"))
	output = output[max(0, bytes.LastIndex(output, []byte("\nTASK ["))):]
	return playbookFailure(strings.ToValidUTF8(strings.TrimSpace(string(output[:min(len(output), longest)])), ""))
}

// playbook runs ansible-playbook with the files, directory and environment that ansible-operator gives it.
func (a *ansibleOperator) playbook(ctx context.Context, r resource, finalize bool) (Cost, error) {
	target, settings := r.watch.Target, a.Operator.Program.Engine.Settings()
	if finalize {
		target = r.watch.Finalizer.Target
	}
	vars, err := extraVars(ctx, r, r.watch.Vars, target.Vars)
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

	args := slices.Concat([]string{"--inventory", inventory, "--extra-vars", "@" + varsFile}, a.AnsibleArgs)
	command := exec.CommandContext(ctx, "ansible-playbook", append(args, playbook)...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	var output bytes.Buffer
	both := io.MultiWriter(a.log, &output)
	command.Dir, command.Stdout, command.Stderr = settings.Root, both, both
	command.Env = slices.Concat(os.Environ(), a.env, []string{
		"KUBECONFIG=" + a.Kubeconfig(), "K8S_AUTH_KUBECONFIG=" + a.Kubeconfig(),
		"KUBECACHEDIR=" + filepath.Join(a.dir, "kubectl-cache"),
		"ANSIBLE_GATHERING=" + cmp.Or(os.Getenv("ANSIBLE_GATHERING"), "explicit"),
		"ANSIBLE_ROLES_PATH=" + strings.Join(rolesPath, ":"), "ANSIBLE_NOCOLOR=1",
	})
	began := time.Now()
	err = command.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return Cost{}, failureIn(output.Bytes())
	} else if err != nil {
		return Cost{}, fmt.Errorf("ansible-playbook: %w", err)
	}
	return Cost{CPU: command.ProcessState.UserTime() + command.ProcessState.SystemTime(), Wall: time.Since(began)}, nil
}

// extraVars returns the variables that ansible-operator makes of the resource as it is now, and of the watch's own.
func extraVars(ctx context.Context, r resource, own ...*value.Dict) (map[string]any, error) {
	live, err := r.endpoint.Get(ctx, r.GetName(), metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	spec, ok := live.Object["spec"].(map[string]any)
	if !ok {
		spec = map[string]any{}
	}
	vars := maps.Clone(spec)
	if r.watch.SnakeCaseParameters {
		vars = snakeCaseKeys(spec).(map[string]any)
	}
	name := runner.ObjectVar(r.watch.GroupKind())
	vars[name], vars[name+"_spec"] = live.Object, spec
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

func snakeCaseKeys(v any) any {
	switch v := v.(type) {
	case map[string]any:
		converted := make(map[string]any, len(v))
		for key, item := range v {
			converted[runner.SnakeCase(key)] = snakeCaseKeys(item)
		}
		return converted
	case []any:
		converted := make([]any, len(v))
		for i, item := range v {
			converted[i] = snakeCaseKeys(item)
		}
		return converted
	}
	return v
}
