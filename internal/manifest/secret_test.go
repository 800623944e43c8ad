package manifest

import (
	"encoding/json"
	"testing"
)

func TestMaskSecretShowsOnlyWhichValuesDiffer(t *testing.T) {
	secret := func(password string) map[string]any {
		return map[string]any{
			"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"user": "YQ==", "password": password},
			"metadata": map[string]any{"annotations": map[string]any{"a": "b", lastApplied: password}},
		}
	}
	original := secret("Yg==")
	got, _ := json.Marshal(MaskSecret(original, secret("Yw=="), "same", "other"))
	want := `{"apiVersion":"v1","data":{"password":"other","user":"same"},"kind":"Secret",` +
		`"metadata":{"annotations":{"a":"b","` + lastApplied + `":"other"}}}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
	if password := (Object{Content: original}).Text("data", "password"); password != "Yg==" {
		t.Errorf("the original's password became %q", password)
	}
}
