package record

// Task is one task of a run.
type Task struct {
	// Name is the task's name, or else its module.
	Name string `json:"name"`
	Place
	// Module is as the task wrote it.
	Module string `json:"module,omitempty"`
	Role   string `json:"role,omitempty"`
	// Depth counts the include_tasks and include_role around the task. The
	// include is the last task before it whose depth is less.
	Depth   int  `json:"depth,omitempty"`
	Handler bool `json:"handler,omitempty"`
	// NoLog says that the task hides its data.
	NoLog  bool   `json:"noLog,omitempty"`
	Status Status `json:"status"`
	// Ignored says that ignore_errors covered the task's failure.
	Ignored bool `json:"ignored,omitempty"`
	// OnChange says that whether the task runs depends on what this run changed:
	// it is a handler, or its condition or loop depends on a result's `changed`.
	OnChange bool `json:"onChange,omitempty"`
	// Offset is the seconds from the run's start to the task's.
	Offset  float64 `json:"offset"`
	Seconds float64 `json:"seconds"`
	// Attempt is the one under way or the last, and Attempts the most that
	// `retries` allows. Both are 0 until a first attempt has fallen short.
	Attempt  int `json:"attempt,omitempty"`
	Attempts int `json:"attempts,omitempty"`
	// WaitsFor says what a task under way needs that other runs have, such as memory.
	WaitsFor string `json:"waitsFor,omitempty"`
	// Output is what debug or assert printed.
	Output   string   `json:"output,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Failure is that of the task, of its first failed item, or of the last attempt of a task under way.
	Failure *Failure `json:"failure,omitempty"`
	Items   []Item   `json:"items,omitempty"`
	// Requests are those of the last attempt.
	Requests []Request `json:"requests,omitempty"`
	Changes  []Change  `json:"changes,omitempty"`
}

// Status is how a task or a loop item stands.
type Status string

// The words are Ansible's, but for the first.
const (
	TaskRunning Status = "running"
	TaskOK      Status = "ok"
	TaskChanged Status = "changed"
	TaskSkipped Status = "skipped"
	TaskFailed  Status = "failed"
)

// Item is one pass of a task's loop.
type Item struct {
	Label   string   `json:"label"`
	Status  Status   `json:"status"`
	Output  string   `json:"output,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
}

// Failure is what is known of why a task or item failed.
type Failure struct {
	Message string `json:"message"`
	// Cause is where the fault itself is, if not in the task: in a template, say.
	Cause Place `json:"cause,omitzero"`
	// RC, Stdout and Stderr are a command's. Long output keeps its end.
	RC     *int   `json:"rc,omitempty"`
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
	// HTTPStatus and HTTPBody are the reply of the API server or of a web server.
	HTTPStatus int    `json:"httpStatus,omitempty"`
	HTTPBody   string `json:"httpBody,omitempty"`
	// Variables are those that the task read.
	Variables []Variable `json:"variables,omitempty"`
}

// Variable is a variable as a task saw it.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Source is where the value came from, such as "spec", "role default", "set_fact", "register" or "undefined".
	Source string `json:"source"`
	// Place is the definition, or the task that set the variable.
	Place
}

// Request is what a task asked of the cluster. It is the same whatever the cluster held.
type Request struct {
	// Verb is RBAC's. "create" stands for create or patch, whichever it takes.
	Verb string `json:"verb"`
	Ref
	// Resource is the kind's plural, as RBAC names it.
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	// Sent is false if reeve answered from memory, or knew that a write would change nothing.
	Sent bool `json:"sent"`
	// HTTPStatus is that of the server's refusal, and otherwise 0.
	HTTPStatus int `json:"httpStatus,omitempty"`
	// Dropped are the paths in Body that the server did not know, and so did not store.
	Dropped []string `json:"dropped,omitempty"`
	// Body is the definition or patch of a write. It can hold a secret.
	Body []byte `json:"-"`
}

// Change is a write that changed an object.
type Change struct {
	Ref
	UID string `json:"uid,omitempty"`
	// Change is "created", "changed", "deleted" or "pruned".
	Change string `json:"change"`
	// Diff is a unified diff of the object as YAML.
	Diff string `json:"diff"`
	// Before and After are the object's JSON, or nil where there was none. They can hold a secret.
	Before, After []byte `json:"-"`
}
