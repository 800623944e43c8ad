package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reeve/reeve/internal/testenv"
)

// commands are described in the package's comment. A file for one area may add its own in init.
var commands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"await":      await,
	"capture":    capture,
	"cluster":    cluster,
	"copytree":   copytree,
	"eventually": eventually,
	"interrupt":  interrupt,
	"kubectl":    kubectl,
	"replace":    replace,
	"start":      start,
	"status":     status,
}

// backgroundKey finds a script's background processes, by name.
type backgroundKey struct{}

func usage(ts *testscript.TestScript, ok bool, text string) {
	if !ok {
		ts.Fatalf("usage: %s", text)
	}
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func pattern(ts *testscript.TestScript, text string) *regexp.Regexp {
	compiled, err := regexp.Compile("(?m)" + text)
	ts.Check(err)
	return compiled
}

// ownKubectl makes kubectl mean reeve's, so that scripts need no other.
func ownKubectl(argv []string) []string {
	if argv[0] == "kubectl" {
		return append([]string{"reeve"}, argv...)
	}
	return argv
}

// run executes a program and returns its exit status.
func run(ts *testscript.TestScript, argv []string) int {
	argv = ownKubectl(argv)
	err := ts.Exec(argv[0], argv[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func kubectl(ts *testscript.TestScript, negated bool, args []string) {
	if got := run(ts, append([]string{"kubectl"}, args...)); (got != 0) != negated {
		ts.Fatalf("unexpected exit status %d", got)
	}
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) >= 2, "status N PROGRAM ARG...")
	if got, want := run(ts, args[1:]), number(ts, args[0]); got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func eventually(ts *testscript.TestScript, negated bool, args []string) {
	want := pattern(ts, "")
	if len(args) >= 2 && args[0] == "-stdout" {
		want, args = pattern(ts, args[1]), args[2:]
	}
	usage(ts, len(args) > 0, "eventually [-stdout REGEXP] PROGRAM ARG...")
	ts.Check(testenv.Poll(func() error {
		got := run(ts, args)
		matched := want.MatchString(ts.ReadFile("stdout"))
		if (got == 0 && matched) == negated {
			return fmt.Errorf("exit status %d, and a match for %#q is %t", got, want, matched)
		}
		return nil
	}))
}

func await(ts *testscript.TestScript, negated bool, args []string) {
	count := 1
	if len(args) > 0 && strings.HasPrefix(args[0], "-count=") {
		count, args = number(ts, strings.TrimPrefix(args[0], "-count=")), args[1:]
	}
	usage(ts, !negated && len(args) == 2, "await [-count=N] REGEXP FILE")
	want := pattern(ts, args[0])
	name := strings.TrimSuffix(strings.TrimSuffix(args[1], ".out"), ".err")
	writer := background(ts)[name]
	ts.Check(testenv.Poll(func() error {
		ended := writer != nil && writer.ended()
		text, err := os.ReadFile(ts.MkAbs(args[1]))
		if err != nil || len(want.FindAll(text, count)) == count {
			return err
		}
		if ended {
			ts.Fatalf("%s ended with fewer than %d matches for %#q", name, count, want)
		}
		return fmt.Errorf("fewer than %d matches for %#q in:\n%s", count, want, text)
	}))
}

func background(ts *testscript.TestScript) map[string]*process {
	return ts.Value(backgroundKey{}).(map[string]*process)
}

func start(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) >= 2, "start NAME PROGRAM ARG...")
	name := args[0]
	// env finds the program on the script's PATH, not the test's.
	command := exec.Command("env", ownKubectl(args[1:])...)
	ts.Check(ts.Exec("sh", "-c", "env -0 >.environ"))
	command.Env = strings.Split(strings.TrimSuffix(ts.ReadFile(".environ"), "\x00"), "\x00")
	ts.Check(os.Remove(ts.MkAbs(".environ")))
	command.Dir = ts.MkAbs(".")
	stdout, stderr := ts.MkAbs(name+".out"), ts.MkAbs(name+".err")
	started, err := startProcess(command, stdout, stderr)
	ts.Check(err)
	background(ts)[name] = started
	ts.Defer(func() {
		started.interrupt()
		for _, file := range []string{stdout, stderr} {
			text, _ := os.ReadFile(file)
			ts.Logf("[%s]\n%s", file, text)
		}
	})
}

func interrupt(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) > 0 && len(args) <= 2 && background(ts)[args[0]] != nil, "interrupt NAME [STATUS]")
	want := 0
	if len(args) == 2 {
		want = number(ts, args[1])
	}
	if got := background(ts)[args[0]].interrupt(); got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func cluster(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 0, "cluster")
	path := ts.Getenv("HOME") + "/kubeconfig"
	namespace, err := joinCluster(path)
	ts.Check(err)
	ts.Setenv("KUBECONFIG", path)
	ts.Setenv("NAMESPACE", namespace)
}

// joinCluster writes a kubeconfig for a new namespace of the shared cluster.
func joinCluster(path string) (namespace string, err error) {
	access, err := testenv.SharedCluster()
	if err != nil {
		return "", err
	}
	if namespace, err = access.NewNamespace(context.Background()); err != nil {
		return "", err
	}
	config, err := clientcmd.LoadFromFile(access.Kubeconfig)
	if err != nil {
		return "", err
	}
	if err := clientcmd.ResolveLocalPaths(config); err != nil {
		return "", err
	}
	config.Contexts[config.CurrentContext].Namespace = namespace
	return namespace, clientcmd.WriteToFile(*config, path)
}

func capture(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 1, "capture VARIABLE")
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

func copytree(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 2, "copytree FROM TO")
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
}

func replace(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 3, "replace FILE OLD NEW")
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not contain %q", args[0], args[1])
	}
	text = strings.ReplaceAll(text, args[1], strings.ReplaceAll(args[2], `\n`, "\n"))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o644))
}
