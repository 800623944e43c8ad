package lookup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/reeve/reeve/internal/ansible/crypt"
	"github.com/reeve/reeve/internal/ansible/module"
	"github.com/reeve/reeve/internal/ansible/py/pyrandom"
	"github.com/reeve/reeve/internal/ansible/value"
)

// maxLength bounds a random password or string.
const maxLength = 1 << 20

const (
	lowercase   = "abcdefghijklmnopqrstuvwxyz"
	uppercase   = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits      = "0123456789"
	punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	whitespace  = " \t\n\r\v\f"
)

// characterSets are the constants of Python's string module.
var characterSets = map[string]string{
	"ascii_letters": lowercase + uppercase, "ascii_lowercase": lowercase, "ascii_uppercase": uppercase,
	"digits": digits, "hexdigits": digits + "abcdefABCDEF", "octdigits": "01234567",
	"punctuation": punctuation, "whitespace": whitespace,
	"printable": digits + lowercase + uppercase + punctuation + whitespace,
}

var passwordOptions = options{
	{Name: "length", Type: module.Int, Default: int64(20)},
	{Name: "chars", Default: value.NewList("ascii_letters", "digits", ".,:-_")},
	{Name: "encrypt", Type: module.Str},
	{Name: "ident", Type: module.Str},
	{Name: "seed", Type: module.Str},
}

// passwordFiles makes concurrent runs agree on the password of a new file.
var passwordFiles sync.Mutex

func password(ctx context.Context, call *module.LookupCall, term string) ([]value.Value, error) {
	path, args, err := passwordOptions.parseTerm(ctx, call, term)
	if err != nil {
		return nil, err
	}
	record := passwordRecord{Settings: crypt.Settings{Scheme: args.Str("encrypt"), Ident: args.Str("ident")}}
	if path == os.DevNull {
		err = record.complete(args)
	} else {
		err = record.keepIn(call, path, args)
	}
	if err != nil {
		return nil, err
	}
	module.Secret(ctx, record.password)
	if record.Scheme == "" {
		return []value.Value{value.Secret(record.password)}, nil
	}
	hashed, err := crypt.Hash(ctx, record.password, record.Settings)
	return []value.Value{value.Secret(hashed)}, err
}

// passwordRecord is what a password file holds: "PASSWORD[ salt=SALT[ ident=IDENT]]".
type passwordRecord struct {
	password string
	crypt.Settings
}

func (r *passwordRecord) String() string {
	text := r.password
	if r.Salt != "" {
		text += " salt=" + r.Salt
		if r.Ident != "" {
			text += " ident=" + r.Ident
		}
	}
	return text
}

func (r *passwordRecord) parse(text string) {
	r.password = text
	at := strings.LastIndex(text, " salt=")
	if at >= 0 {
		salt, ident, _ := strings.Cut(text[at+len(" salt="):], " ident=")
		r.password, r.Salt, r.Ident = text[:at], salt, cmp.Or(ident, r.Ident)
	}
}

// complete makes up what the record lacks.
func (r *passwordRecord) complete(args module.Args) error {
	if r.Scheme != "" && r.Salt == "" {
		r.Salt = crypt.NewSalt(r.Settings)
	}
	if r.password != "" {
		return nil
	}
	generator, err := pyrandom.New(args.Value("seed"))
	if err != nil {
		return err
	}
	picked, err := pick(generator, alphabet(args.Value("chars")), args.Int("length"))
	r.password = string(picked)
	return err
}

// keepIn reads the record from a file, and writes it there if it had to be completed.
func (r *passwordRecord) keepIn(call *module.LookupCall, path string, args module.Args) error {
	path = module.ExpandPath(path)
	if !filepath.IsAbs(path) {
		dir, err := playbookDir(call)
		if err != nil {
			return err
		}
		path = filepath.Join(dir, path)
	}
	passwordFiles.Lock()
	defer passwordFiles.Unlock()
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stored := strings.TrimRightFunc(string(data), unicode.IsSpace)
	r.parse(stored)
	if err := r.complete(args); err != nil || r.String() == stored || call.DryRun {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(r.String()+"\n"), 0o600)
}

// alphabet reads the chars option: names of sets and literal characters, with ",," for a comma. Quotes are never used.
func alphabet(chars value.Value) string {
	specs, isList := value.Items(chars)
	text := value.Str(chars)
	if !isList {
		if strings.Contains(text, ",,") {
			specs = []value.Value{","}
		}
		specs = append(specs, value.Strings(strings.Split(text, ",")).Items...)
	}
	var all string
	for _, spec := range specs {
		all += cmp.Or(characterSets[value.Str(spec)], value.Str(spec))
	}
	return strings.ReplaceAll(strings.ReplaceAll(all, `"`, ""), "'", "")
}

func pick(generator *pyrandom.Random, from string, length int64) ([]rune, error) {
	characters := []rune(from)
	if length > maxLength {
		return nil, &value.LimitError{What: "the length", Limit: maxLength}
	}
	if len(characters) == 0 {
		return nil, errors.New("there are no characters to choose from")
	}
	picked := make([]rune, max(length, 0))
	for i := range picked {
		picked[i] = characters[generator.Below(len(characters))]
	}
	return picked, nil
}
