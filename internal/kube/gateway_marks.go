package kube

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// collectionPath gives a group, version, namespace and resource. It does not match a subresource.
var collectionPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/([^/]+)(?:/namespaces/([^/]+))?/([^/]+)$`)

// maxPosted is above the server's own limit on a request's body.
const maxPosted = 8 << 20

// markPosted puts the owner's marks on the object that a child process's request creates, if it creates one.
// It touches nothing that the run changes, and so may be called beside it.
func (s *Session) markPosted(r *http.Request) error {
	parts := collectionPath.FindStringSubmatch(r.URL.Path)
	if r.Method != http.MethodPost || parts == nil || !s.policy.Mark {
		return nil
	}
	resource, err := s.cluster.Resolve(r.Context(), path.Join(parts[1], parts[2]), parts[4])
	// A review is answered and never stored, and must have no metadata.
	if IsNoKind(err) || err == nil && !slices.Contains(resource.Verbs, "delete") {
		return nil
	}
	if err != nil {
		return err
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxPosted))
	if err != nil {
		return err
	}
	marked, err := postedJSON(body, r.Header.Get("Content-Type"))
	if err == nil {
		marked, err = edited(marked, func(object map[string]any) error {
			s.owner.mark(resource.Ref(parts[3], ""), object)
			return nil
		})
	}
	// What cannot be read is left for the server to refuse.
	if err == nil {
		body = marked
		r.Header.Set("Content-Type", runtime.ContentTypeJSON)
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	return nil
}

func postedJSON(body []byte, contentType string) ([]byte, error) {
	switch contentType {
	case runtime.ContentTypeYAML:
		return yaml.YAMLToJSON(body)
	case runtime.ContentTypeProtobuf:
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		if err != nil {
			return nil, err
		}
		return json.Marshal(object)
	}
	return body, nil
}
