package launch

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/reeve/reeve/internal/source"
)

// DefaultPath is the PATH of ansible-operator's image, and what $PATH means in a Dockerfile.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Account is the variables by which ansible-operator's image names its user.
var Account = Settings{{Name: "USER_NAME", Value: "ansible"}, {Name: "USER_UID", Value: "1001"}}

// baseEnv is the environment of that image, to which a Dockerfile may refer.
var baseEnv = Account.With(Setting{Name: "HOME", Value: Home}, Setting{Name: "PATH", Value: DefaultPath})

// Dockerfile is what the final stage of one, with the stages that it is built on, says of the image.
type Dockerfile struct {
	Path        string
	Env, Labels Settings
	// Args are the flags of `run` in ENTRYPOINT, and Cmd those in CMD, which a Deployment's args replace.
	Args, Cmd []string
	// ArgsLine is the line of the last of those two instructions.
	ArgsLine int
	// WorkDir is where the operator runs.
	WorkDir string
	// Steps are the instructions that change files, and an ENTRYPOINT that does not start the operator.
	Steps []Step
	// Blanks are the places where ENV uses a variable that has no value, each with that variable as its Value.
	Blanks []Setting
	// Unused names the build arguments that no ARG declares.
	Unused []string
}

// WatchesFile returns the file in root that the image's command names, or "" if it names none that is there.
func (d Dockerfile) WatchesFile(root string) string {
	named, _ := CutFlag(slices.Concat(d.Args, d.Cmd), "--watches-file")
	return firstFile(root, strings.TrimPrefix(strings.TrimPrefix(named, Home+"/"), d.WorkDir+"/"))
}

// DescribeBlanks names those that are still in force in env, where a later setting may have replaced them.
func (d Dockerfile) DescribeBlanks(env Settings, advice func(blank Setting) string) (all []string) {
	for _, b := range d.Blanks {
		same := func(s Setting) bool { return s.Name == b.Name && s.File == b.File && s.Line == b.Line }
		if slices.ContainsFunc(env, same) {
			all = append(all,
				fmt.Sprintf("%s:%d: %s is set from $%s, which has no value: %s", b.File, b.Line, b.Name, b.Value, advice(b)))
		}
	}
	return all
}

// Step is an instruction.
type Step struct {
	Line int
	// Keyword is in capitals, and Text is the whole instruction on one line.
	Keyword, Text string
	// Sources and Target are those of a COPY or ADD from the build's context. Target is absolute, and ends in a
	// slash if it must be a folder.
	Sources []string
	Target  string
}

// stage is a Dockerfile in the making.
type stage struct {
	Dockerfile
	// args are those declared in the stage that have a value.
	args            Settings
	entrypoint, cmd []string
	entrypointStep  Step
	// ownCmd tells a CMD of this stage from an inherited one, which ENTRYPOINT resets.
	ownCmd bool
}

type reader struct {
	lexer     *shell.Lex
	buildArgs Settings
	unused    []string
	// globals are the ARGs before the first FROM.
	globals Settings
	named   map[string]*stage
	*stage
}

// ReadDockerfile reads one as `docker build` would with those values of --build-arg. The path may be "".
func ReadDockerfile(path string, buildArgs Settings) (Dockerfile, error) {
	blank := Dockerfile{Path: path, WorkDir: Home}
	for _, arg := range buildArgs {
		blank.Unused = append(blank.Unused, arg.Name)
	}
	if path == "" {
		return blank, nil
	}
	text, err := os.ReadFile(path)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return blank, err
	}
	parsed, err := parser.Parse(bytes.NewReader(text))
	if err != nil {
		at := source.At(path, 0)
		if placed, ok := errors.AsType[*parser.LocationError](err); ok && len(slices.Concat(placed.Locations...)) > 0 {
			at.Line = slices.Concat(placed.Locations...)[0].Start.Line
		}
		return blank, at.Wrap(err)
	}
	r := &reader{lexer: shell.NewLex(parsed.EscapeToken), buildArgs: buildArgs, unused: blank.Unused}
	r.stage = &stage{Dockerfile: blank}
	for _, instruction := range parsed.AST.Children {
		if err := r.read(instruction); err != nil {
			return blank, source.At(path, instruction.StartLine).Wrap(err)
		}
	}
	r.splitCommand()
	r.Unused = r.unused
	return r.Dockerfile, nil
}

func (r *reader) read(instruction *parser.Node) (err error) {
	var words []string
	for word := instruction.Next; word != nil; word = word.Next {
		words = append(words, word.Value)
	}
	step := Step{
		Line: instruction.StartLine, Keyword: strings.ToUpper(instruction.Value),
		Text: strings.Join(strings.Fields(instruction.Original), " "),
	}
	if len(words) == 0 && step.Keyword != "ENTRYPOINT" && step.Keyword != "CMD" {
		return nil
	}
	switch step.Keyword {
	case "FROM":
		return r.from(words)
	case "ARG":
		return r.declare(words)
	case "ENV", "LABEL":
		return r.set(step, words)
	case "MAINTAINER":
		r.Labels = r.Labels.With(Setting{"maintainer", words[0], r.Path, step.Line})
	case "WORKDIR":
		r.WorkDir, err = r.absolute(words[0])
		r.WorkDir = path.Clean(r.WorkDir)
	case "ENTRYPOINT":
		r.entrypoint, err = r.command(instruction, words)
		r.entrypointStep, r.ArgsLine = step, step.Line
		if !r.ownCmd {
			r.cmd = nil
		}
	case "CMD":
		r.cmd, err = r.command(instruction, words)
		r.ownCmd, r.ArgsLine = true, step.Line
	case "COPY", "ADD":
		return r.copy(step, instruction, words)
	case "RUN":
		r.Steps = append(r.Steps, step)
	}
	return err
}

// scope is what an instruction may refer to. A variable hides an ARG of its name.
func (r *reader) scope() Settings { return baseEnv.With(r.args...).With(r.Env...) }

func (r *reader) expand(word string) (string, error) {
	text, _, err := r.lexer.ProcessWord(word, r.scope())
	return text, err
}

func (r *reader) absolute(word string) (string, error) {
	name, err := r.expand(word)
	full := path.Join(r.WorkDir, name)
	if path.IsAbs(name) {
		full = path.Clean(name)
	}
	if strings.HasSuffix(name, "/") || path.Base(name) == "." {
		full += "/"
	}
	return full, err
}

func (r *reader) from(words []string) error {
	if r.named == nil {
		r.globals, r.named = r.args, map[string]*stage{}
	}
	base, _, err := r.lexer.ProcessWord(words[0], r.globals)
	next := stage{Dockerfile: Dockerfile{Path: r.Path, WorkDir: Home}}
	if earlier, ok := r.named[strings.ToLower(base)]; ok {
		next = *earlier
		next.Steps, next.Blanks, next.ownCmd = slices.Clone(next.Steps), slices.Clone(next.Blanks), false
	}
	r.stage = &next
	if len(words) == 3 {
		r.named[strings.ToLower(words[2])] = r.stage
	}
	return err
}

func (r *reader) declare(words []string) error {
	for _, word := range words {
		name, fallback, hasDefault := strings.Cut(word, "=")
		value, known := r.buildArgs.Get(name)
		r.unused = slices.DeleteFunc(r.unused, func(other string) bool { return other == name })
		switch {
		case known:
		case hasDefault:
			expanded, err := r.expand(fallback)
			if err != nil {
				return err
			}
			value, known = expanded, true
		default:
			value, known = r.globals.Get(name)
		}
		if known {
			r.args = r.args.With(Setting{Name: name, Value: value})
		}
	}
	return nil
}

// set takes the names, values and separators of an ENV or LABEL. Its values see the variables as they were before it.
func (r *reader) set(step Step, words []string) error {
	var settings Settings
	for pair := range slices.Chunk(words, 3) {
		name, nameErr := r.expand(pair[0])
		value, unknown, err := r.lexer.ProcessWord(pair[1], r.scope())
		if err := errors.Join(nameErr, err); err != nil {
			return err
		}
		settings = append(settings, Setting{name, value, r.Path, step.Line})
		for _, variable := range slices.Sorted(maps.Keys(unknown)) {
			// ${NAME:-default} and its like provide for a variable without a value.
			provided := strings.Contains(pair[1], "${"+variable) && !strings.Contains(pair[1], "${"+variable+"}")
			if step.Keyword == "ENV" && !provided {
				r.Blanks = append(r.Blanks, Setting{name, variable, r.Path, step.Line})
			}
		}
	}
	if step.Keyword == "ENV" {
		r.Env = r.Env.With(settings...)
	} else {
		r.Labels = r.Labels.With(settings...)
	}
	return nil
}

// command returns the words of an ENTRYPOINT or CMD. A shell's line sees the variables, but no ARG.
func (r *reader) command(instruction *parser.Node, words []string) ([]string, error) {
	isJSON := instruction.Attributes["json"]
	shellAt := slices.Index(words, "-c")
	if isJSON && (shellAt < 1 || shellAt+1 == len(words) || !strings.HasSuffix(words[shellAt-1], "sh")) {
		return words, nil
	}
	line := strings.Join(words, " ")
	if isJSON {
		line = words[shellAt+1]
	}
	return r.lexer.ProcessWords(strings.ReplaceAll(line, `"$@"`, ""), baseEnv.With(r.Env...))
}

func (r *reader) copy(step Step, instruction *parser.Node, words []string) (err error) {
	fromElsewhere := slices.ContainsFunc(instruction.Flags, func(f string) bool { return strings.HasPrefix(f, "--from") })
	if !fromElsewhere && len(instruction.Heredocs) == 0 {
		step.Target, err = r.absolute(words[len(words)-1])
		for _, word := range words[:len(words)-1] {
			from, fromErr := r.expand(word)
			step.Sources, err = append(step.Sources, from), errors.Join(err, fromErr)
		}
	}
	r.Steps = append(r.Steps, step)
	return err
}

// splitCommand sets Args and Cmd. Without an ENTRYPOINT, that of ansible-operator's image holds.
func (s *stage) splitCommand() {
	args, inEntrypoint := runFlags(s.entrypoint)
	cmd, inCmd := runFlags(s.cmd)
	switch {
	case inCmd:
		s.Cmd = cmd
	case inEntrypoint || len(s.entrypoint) == 0:
		s.Args, s.Cmd = args, withoutSubcommand(s.cmd)
	default:
		s.Steps = append(s.Steps, s.entrypointStep)
	}
}
