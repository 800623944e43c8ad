package launch

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reeve/reeve/internal/manifest"
)

// Deployment is what the project's Deployment gives the operator's container.
type Deployment struct {
	// Env has the variables as they are written, and Values has those of them that need no Pod to tell.
	Env    []corev1.EnvVar
	Values Settings
	// Args are the flags of `run`, as they are written.
	Args []string
	// Unfilled names the variables and flags that are left out, as another tool has yet to fill them in.
	Unfilled []string
	// Rest is the container's volume mounts, envFrom and resources, as far as they can be read.
	Rest corev1.Container
	// File and ArgsLine say where they are.
	File     string
	ArgsLine int

	replacesEntrypoint bool
}

// unfilled takes the place of what another tool has yet to fill in. A variable or flag that holds it is left out.
const unfilled = "REEVE_UNFILLED"

var (
	placeholder = regexp.MustCompile(`\{\{.*?\}\}|\$\{\w+\}`)
	controlLine = regexp.MustCompile(`(?m)^[ \t]*(\{%.*%\}|\{\{.*\}\})[ \t\r]*$`)
	reference   = regexp.MustCompile(`\$\$|\$\(\w+\)`)
)

// ReadDeployment reads that of the operator in root. The file may be a template for Helm, Jinja or envsubst.
// As by envsubst, a ${NAME} is filled in from the environment.
func ReadDeployment(root string) Deployment {
	path := firstFile(root, "config/manager/manager.yaml", "deploy/operator.yaml")
	text, _ := os.ReadFile(path) // A file that is not there sets nothing.
	text = placeholder.ReplaceAllFunc(controlLine.ReplaceAll(text, nil), func(match []byte) []byte {
		if value, isSet := os.LookupEnv(strings.Trim(string(match), "${}")); isSet && match[0] == '$' {
			return []byte(value)
		}
		return []byte(unfilled)
	})
	objects, _ := manifest.Parse(path, text) // Opening the project says what cannot be decoded.
	for _, object := range objects {
		if container, ok := OperatorContainer(object); ok {
			return ReadContainer(container)
		}
	}
	return Deployment{}
}

// OperatorContainer returns the container of a Deployment that runs the operator: the one with a name that
// operator-sdk gives it, or else the first that is no proxy.
func OperatorContainer(deployment manifest.Object) (chosen manifest.Object, found bool) {
	for i := 0; ; i++ {
		container, ok := deployment.Child("spec", "template", "spec", "containers", strconv.Itoa(i))
		name := container.Text("name")
		switch {
		case !ok:
			return chosen, found
		case strings.HasSuffix(name, "manager") || strings.HasSuffix(name, "operator"):
			return container, true
		case !found && !strings.Contains(name, "proxy"):
			chosen, found = container, true
		}
	}
}

// ReadContainer returns what a container gives the operator.
func ReadContainer(container manifest.Object) Deployment {
	d := Deployment{File: container.File, ArgsLine: container.LineOf("args")}
	for i := 0; ; i++ {
		entry, ok := container.Child("env", strconv.Itoa(i))
		if !ok {
			break
		}
		switch scalar := entry.Content["value"].(type) {
		case int64, float64, bool:
			entry.Content["value"] = fmt.Sprint(scalar) // A placeholder often has no quotes.
		}
		var variable corev1.EnvVar
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(entry.Content, &variable)
		if err != nil || strings.Contains(fmt.Sprint(entry.Content), unfilled) {
			d.Unfilled = append(d.Unfilled, strings.ReplaceAll(entry.Text("name"), unfilled, "…"))
			continue
		}
		d.Env = append(d.Env, variable)
		if variable.ValueFrom == nil {
			d.Values = d.Values.With(Setting{variable.Name, d.expand(variable.Value), entry.File, entry.Line})
		}
	}
	read := func(key string) (part corev1.Container) {
		// One that has a placeholder may not decode.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{key: container.Get(key)}, &part)
		return part
	}
	d.Rest = corev1.Container{
		VolumeMounts: read("volumeMounts").VolumeMounts, EnvFrom: read("envFrom").EnvFrom,
		Resources: read("resources").Resources,
	}
	command, args := d.words(container.Get("command")), d.words(container.Get("args"))
	d.Args, d.replacesEntrypoint = runFlags(slices.Concat(command, args))
	if len(command) == 0 {
		d.Args, d.replacesEntrypoint = withoutSubcommand(args), false
	}
	return d
}

func (d *Deployment) words(list any) []string {
	items, _ := list.([]any)
	var all []string
	for _, item := range items {
		word := fmt.Sprint(item)
		last := len(all) - 1
		switch {
		case !strings.Contains(word, unfilled):
			all = append(all, word)
		case !strings.HasPrefix(word, "-") && last >= 0 && !strings.Contains(all[last], "="):
			all, d.Unfilled = all[:last], append(d.Unfilled, all[last]) // The flag goes with its value.
		default:
			d.Unfilled = append(d.Unfilled, strings.ReplaceAll(word, unfilled, "…"))
		}
	}
	return all
}

// expand replaces $(NAME) as the kubelet does.
func (d Deployment) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := d.Values.Get(match[2 : len(match)-1]); ok {
			return value
		}
		return match
	})
}

func (d Deployment) expandedArgs() []string {
	args := make([]string, len(d.Args))
	for i, arg := range d.Args {
		args[i] = d.expand(arg)
	}
	return args
}
