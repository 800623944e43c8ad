package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"time"

	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pypath"
	"github.com/reeve/reeve/internal/ansible/py/pyre"
	"github.com/reeve/reeve/internal/ansible/value"
)

func pauseModule() *module.Module {
	return define("pause", checks|outside, (*task).pause, []module.Param{
		{Name: "minutes", Type: module.Float},
		{Name: "seconds", Type: module.Float},
		{Name: "prompt", Type: module.Str},
		{Name: "echo", Type: module.Bool, Default: true},
	})
}

func (t *task) pause(ctx context.Context) (*value.Dict, error) {
	if err := t.Args.Exclusive([2]string{"minutes", "seconds"}); err != nil {
		return nil, err
	}
	start := time.Now()
	if t.Args.Has("minutes") || t.Args.Has("seconds") {
		seconds := max(1, 60*math.Trunc(t.Args.Float("minutes"))+math.Trunc(t.Args.Float("seconds")))
		if err := module.Sleep(ctx, module.Seconds(seconds)); err != nil {
			return nil, err
		}
	} else {
		t.Task.Warn("Not waiting for response to prompt as stdin is not interactive")
	}
	stop := time.Now()
	amount, unit := stop.Sub(start).Minutes(), "minutes"
	if t.Args.Has("seconds") {
		amount, unit = stop.Sub(start).Seconds(), "seconds"
	}
	return value.DictOf("rc", int64(0),
		"stderr", "", "stdout", fmt.Sprintf("Paused for %s %s", value.FormatFloat(math.Round(amount*100)/100), unit),
		"start", start.Format(pythonTime), "stop", stop.Format(pythonTime), "delta", secondsSince(start),
		"echo", t.Args.Bool("echo"), "user_input", ""), nil
}

func waitModule() *module.Module {
	return define("wait_for", outside, (*task).waitFor, []module.Param{
		{Name: "host", Type: module.Str, Default: "127.0.0.1"},
		{Name: "port", Type: module.Int},
		{Name: "path", Type: module.Path},
		{Name: "search_regex", Type: module.Str},
		{
			Name: "state", Type: module.Str, Default: "started", Choices: []string{
				"absent", "drained", "present", "started", "stopped",
			},
			Supported: []string{"absent", "present", "started", "stopped"},
		},
		{Name: "timeout", Type: module.Int, Default: int64(300)},
		{Name: "connect_timeout", Type: module.Int, Default: int64(5)},
		{Name: "delay", Type: module.Int},
		{Name: "sleep", Type: module.Int, Default: int64(1)},
		{Name: "msg", Type: module.Str},
		{Name: "active_connection_states", Type: module.List, Unsupported: true},
		{Name: "exclude_hosts", Type: module.List, Unsupported: true},
	})
}

func (t *task) seconds(name string) time.Duration { return module.Seconds(float64(t.Args.Int(name))) }

// probe is one wait_for.
type probe struct {
	*task
	// address is empty when the wait is for a path.
	address string
	pattern *pyre.Regexp
	match   *pyre.Match
	gone    bool
}

func (t *task) waitFor(ctx context.Context) (*value.Dict, error) {
	p, err := t.probe()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := module.Sleep(ctx, t.seconds("delay")); err != nil {
		return nil, err
	}
	if p.address == "" && t.Args.Str("path") == "" {
		err = module.Sleep(ctx, t.seconds("timeout"))
	} else {
		err = p.poll(ctx, start.Add(t.seconds("timeout")))
	}
	result := value.DictOf("elapsed", secondsSince(start))
	if err != nil {
		return result, err
	}
	groups, named := p.groups()
	return t.describe(extend(result, "state", t.Args.Value("state"), "port", t.Args.Value("port"),
		"path", t.Args.Value("path"),
		"search_regex", t.Args.Value("search_regex"), "match_groups", groups,
		"match_groupdict", named), t.path("path")), nil
}

func (t *task) probe() (p *probe, err error) {
	state := t.Args.Str("state")
	p = &probe{task: t, gone: state == "absent" || state == "stopped"}
	port := t.Args.Int("port")
	if port != 0 {
		p.address = net.JoinHostPort(t.Args.Str("host"), fmt.Sprint(port))
	}
	switch {
	case state == "drained":
		return nil, errors.New("state=drained is not supported")
	case p.address != "" && t.Args.Str("path") != "":
		return nil, errors.New("port and path parameter can not both be passed to wait_for")
	case state == "stopped" && t.Args.Str("path") != "":
		return nil, errors.New("state=stopped should only be used for checking a port in the wait_for module")
	case t.Args.Has("search_regex") && !p.gone:
		p.pattern, err = pyre.Compile(t.Args.Str("search_regex"), pyre.Multiline)
	}
	return p, err
}

func (p *probe) poll(ctx context.Context, deadline time.Time) error {
	defer module.Waiting(ctx)()
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for limited.Err() == nil {
		there, err := p.look(limited)
		// A dial that the deadline cut short says nothing of the port.
		if err != nil || there != p.gone && ctx.Err() == nil && time.Now().Before(deadline) {
			return err
		}
		select {
		case <-time.After(max(p.seconds("sleep"), 50*time.Millisecond)):
		case <-limited.Done():
		}
	}
	return cmp.Or(context.Cause(ctx), errors.New(cmp.Or(p.Args.Str("msg"), "Timeout when waiting for "+p.goal())))
}

func (p *probe) goal() string {
	what := cmp.Or(p.address, p.Args.Str("path"))
	switch {
	case p.gone && p.address != "":
		return what + " to stop."
	case p.gone:
		return what + " to be absent."
	case p.pattern != nil:
		return "search string " + p.Args.Str("search_regex") + " in " + what
	case p.address == "":
		return "file " + what
	}
	return what
}

// look reports whether the path or port is there, with the text that is sought.
func (p *probe) look(ctx context.Context) (bool, error) {
	if p.address != "" {
		return p.connect(ctx)
	}
	there := pypath.Exists(p.path("path"))
	if !there || p.pattern == nil {
		return there, nil
	}
	content, err := readFile(p.path("path"))
	if err == nil {
		p.match, err = p.pattern.Search(content)
	}
	return p.match != nil, err
}

func (p *probe) connect(ctx context.Context) (bool, error) {
	const mostGreeting = 1 << 20
	dial := module.RunOf(ctx).Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: p.seconds("connect_timeout")}).DialContext
	}
	connection, refused := dial(ctx, "tcp", p.address)
	if refused != nil {
		return false, nil
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	if p.pattern == nil {
		return true, nil
	}
	var err, closed error
	greeting := make([]byte, mostGreeting)
	for size := 0; p.match == nil && err == nil && closed == nil && size < mostGreeting; {
		var n int
		n, closed = connection.Read(greeting[size:])
		size += n
		p.match, err = p.pattern.Search(string(greeting[:size]))
	}
	return p.match != nil, err
}

var groupName = regexp.MustCompile(`\(\?P<(\w+)>`)

func (p *probe) groups() (*value.List, *value.Dict) {
	groups, named := &value.List{}, &value.Dict{}
	if p.match == nil {
		return groups, named
	}
	groups.Items = make([]value.Value, p.pattern.Groups())
	for i := range groups.Items {
		if text, ok := p.match.Group(i + 1); ok {
			groups.Items[i] = text
		}
	}
	for _, name := range groupName.FindAllStringSubmatch(p.Args.Str("search_regex"), -1) {
		number := p.pattern.GroupIndex(name[1])
		if number > 0 {
			named.Set(name[1], groups.Items[number-1])
		}
	}
	return groups, named
}
