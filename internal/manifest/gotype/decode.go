package gotype

import (
	"encoding/json"
	"errors"
	"reflect"
	"unicode/utf8"

	kjson "sigs.k8s.io/json"
)

// Decode sets what into points to as the API server decodes an object's JSON, and returns the paths of unknown fields.
func Decode(content map[string]any, into any) (unknown []string, err error) {
	target := reflect.ValueOf(into).Elem()
	target.SetZero()
	if fill(target, content) {
		return nil, nil
	}
	// Only the server's own decoder has the server's words for what is wrong.
	target.SetZero()
	return throughJSON(content, into)
}

func throughJSON(value, into any) (unknown []string, err error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	strict, err := kjson.UnmarshalStrict(encoded, into, kjson.DisallowUnknownFields)
	for _, fault := range strict {
		if field, ok := errors.AsType[kjson.FieldError](fault); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, err
}

// fill sets a zero target, and reports whether all of the value fitted. Only what is not plain goes through JSON.
func fill(target reflect.Value, value any) bool {
	place := target.Addr()
	if target.Kind() == reflect.Pointer && value != nil {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	t, kind := Of(target.Type()), target.Kind()
	if t.Custom {
		kind = reflect.Invalid
	}
	switch value := value.(type) {
	case string:
		if kind == reflect.String && utf8.ValidString(value) {
			target.SetString(value)
			return true
		}
	case bool:
		if kind == reflect.Bool {
			target.SetBool(value)
			return true
		}
	case int64:
		if (kind == reflect.Int32 || kind == reflect.Int64) && !target.OverflowInt(value) {
			target.SetInt(value)
			return true
		}
	case []any:
		if kind == reflect.Slice && len(value) > 0 {
			return fillSlice(target, value)
		}
	case map[string]any:
		if kind == reflect.Struct && value != nil {
			return t.fillStruct(target, value)
		}
		if kind == reflect.Map && value != nil {
			return fillMap(target, value)
		}
	}
	unknown, err := throughJSON(value, place.Interface())
	return err == nil && len(unknown) == 0
}

func fillSlice(target reflect.Value, items []any) bool {
	target.Grow(len(items))
	target.SetLen(len(items))
	for i, item := range items {
		if !fill(target.Index(i), item) {
			return false
		}
	}
	return true
}

func (t *Type) fillStruct(target reflect.Value, fields map[string]any) bool {
	for name, value := range fields {
		field, known := t.byName[name]
		if !known || !fill(target.FieldByIndex(field.Index), value) {
			return false
		}
	}
	return true
}

func fillMap(target reflect.Value, entries map[string]any) bool {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(entries)))
	key, element := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
	for name, value := range entries {
		element.SetZero()
		if key.Kind() != reflect.String || !utf8.ValidString(name) || !fill(element, value) {
			return false
		}
		key.SetString(name)
		target.SetMapIndex(key, element)
	}
	return true
}
