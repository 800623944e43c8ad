package watches

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve/reeve/internal/ansible/value"
)

// ImageSetting is an environment variable that changes what roles mean, and that the
// project's Dockerfile or Deployment sets. It holds wherever the environment lacks it.
type ImageSetting struct {
	Name, Value string
	Position    value.Position
}

// String returns NAME=VALUE.
func (s ImageSetting) String() string { return s.Name + "=" + s.Value }

const (
	settingName = `(ANSIBLE_(?:HASH_BEHAVIOUR|JINJA2_NATIVE|JINJA2_EXTENSIONS|FORCE_HANDLERS))`
	// A value that another tool has yet to fill in is not matched.
	settingValue = `["']?(\w[\w.,]*(?:, +[\w.]+)*)["']?(?:[\s}]|$)`
)

var (
	wholeText      = regexp.MustCompile(`(?s).+`)
	envInstruction = regexp.MustCompile(`(?mi)^[ \t]*ENV[ \t](?:.*\\\r?\n)*.*`)
	inDockerfile   = regexp.MustCompile(`\b` + settingName + `[= ]` + settingValue)
	inDeployment   = regexp.MustCompile(`(?m)^[ \t]*- +\{? *name: *["']?` + settingName + `["']?,?\s+value: *` +
		settingValue)
)

// ImageSettings reads those of the operator in root, from where operator-sdk keeps the two files. The Deployment wins.
func ImageSettings(root string) (all []ImageSetting) {
	for _, name := range []string{
		"config/manager/manager.yaml", "deploy/operator.yaml", "Dockerfile", "Containerfile", "build/Dockerfile",
	} {
		path := filepath.Join(root, name)
		text, _ := os.ReadFile(path) // A file that is not there sets nothing.
		for _, setting := range slices.Backward(settingsIn(path, string(text))) {
			if !slices.ContainsFunc(all, func(s ImageSetting) bool { return s.Name == setting.Name }) {
				all = append(all, setting)
			}
		}
	}
	return all
}

func settingsIn(path, text string) (all []ImageSetting) {
	stretch, setting := envInstruction, inDockerfile
	if filepath.Ext(path) == ".yaml" {
		stretch, setting = wholeText, inDeployment
	}
	for _, span := range stretch.FindAllStringIndex(text, -1) {
		part := text[span[0]:span[1]]
		for _, m := range setting.FindAllStringSubmatchIndex(part, -1) {
			at := value.Position{File: path, Line: 1 + strings.Count(text[:span[0]+m[2]], "\n")}
			all = append(all, ImageSetting{part[m[2]:m[3]], part[m[4]:m[5]], at})
		}
	}
	return all
}
