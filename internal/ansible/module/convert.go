package module

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/reeve/reeve/internal/ansible/py/pyyaml"
	"github.com/reeve/reeve/internal/ansible/value"
)

func (t Type) String() string {
	return [...]string{"raw", "str", "path", "bool", "int", "float", "list", "dict"}[t]
}

// Convert makes v a value of a type, by Ansible's lenient rules for arguments.
func Convert(v value.Value, to Type) (value.Value, error) {
	text, isText := value.AsString(v)
	switch to {
	case Raw:
		return v, nil
	case Str:
		return value.StrValue(v), nil
	case Path:
		expanded := ExpandPath(value.Str(v))
		if !isText || expanded != text {
			return value.Derive(expanded, v), nil
		}
		return v, nil
	case Bool:
		if flag, ok := ParseBool(v); ok {
			return flag, nil
		}
		return nil, Failf("The value '%s' is not a valid boolean. Valid booleans include: "+
			"true, false, yes, no, on, off, 1, 0", value.Str(value.Masked(v)))
	case Int:
		if number, ok := toInt(v); ok {
			return number, nil
		}
		return nil, fmt.Errorf(`"%s" cannot be converted to an int`, value.Repr(v))
	case Float:
		if number, ok := toFloat(v); ok {
			return number, nil
		}
	case List:
		if list, ok := toList(v); ok {
			return list, nil
		}
	case Dict:
		if _, ok := v.(*value.Dict); ok {
			return v, nil
		}
		if isText {
			return parseDict(v, text)
		}
	}
	return nil, fmt.Errorf("<class '%s'> cannot be converted to a %s", value.TypeName(v), to)
}

// ParseBool reads the spellings that Ansible takes for a boolean argument or keyword.
func ParseBool(v value.Value) (flag, ok bool) {
	switch v := v.(type) {
	case bool:
		return v, true
	case int64:
		return v == 1, v == 0 || v == 1
	case float64:
		return v == 1, v == 0 || v == 1
	}
	text, _ := value.AsString(v)
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "y", "yes", "on", "1", "true", "t":
		return true, true
	case "n", "no", "off", "0", "false", "f":
		return false, true
	}
	return false, false
}

var environmentReference = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

// ExpandPath expands a leading ~, and the $VARIABLES that are set.
func ExpandPath(path string) string {
	if strings.Contains(path, "$") {
		path = environmentReference.ReplaceAllStringFunc(path, func(reference string) string {
			if text, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
				return text
			}
			return reference
		})
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	}
	return path
}

func toInt(v value.Value) (int64, bool) {
	if number, ok := value.AsInt(v); ok {
		return number, true
	}
	if number, ok := v.(float64); ok {
		return int64(number), number == math.Trunc(number) && math.Abs(number) < math.MaxInt64
	}
	text, _ := value.AsString(v)
	text = strings.TrimSpace(text)
	if whole, fraction, ok := strings.Cut(text, "."); ok && strings.Trim(fraction, "0") == "" {
		text = whole
	}
	parsed, ok := value.ParseInt(text, 10)
	number, fits := parsed.(int64)
	return number, ok && fits
}

func toFloat(v value.Value) (float64, bool) {
	if number, ok := v.(float64); ok {
		return number, true
	}
	if number, ok := toInt(v); ok {
		return float64(number), true
	}
	text, _ := value.AsString(v)
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil
}

func toList(v value.Value) (value.Value, bool) {
	switch v := v.(type) {
	case *value.List:
		return v, true
	case value.Tuple:
		return value.NewList(v...), true
	case string:
		return value.Strings(strings.Split(v, ",")), true
	case *value.Text:
		return value.MarkUnsafe(value.Derive(value.Strings(strings.Split(v.S, ",")), v)), true
	case int64, float64, bool:
		return value.NewList(value.Str(v)), true
	}
	return nil, false
}

var dictField = regexp.MustCompile(`(?:[^\s,'"]|'[^']*'|"[^"]*")+`)

// parseDict reads JSON, a Python literal, or key=value fields.
func parseDict(v value.Value, text string) (value.Value, error) {
	if strings.HasPrefix(text, "{") {
		loaded, err := pyyaml.Load(v)
		if _, ok := loaded.(*value.Dict); !ok || err != nil {
			return nil, errors.New("unable to evaluate string as dictionary")
		}
		return loaded, nil
	}
	dict := &value.Dict{}
	for _, field := range dictField.FindAllString(text, -1) {
		name, item, ok := strings.Cut(field, "=")
		if !ok {
			dict = nil
			break
		}
		dict.Set(name, value.MarkUnsafe(value.Derive(strings.Trim(item, `'"`), v)))
	}
	if dict.Len() == 0 {
		return nil, errors.New("dictionary requested, could not parse JSON or key=value")
	}
	return dict, nil
}
