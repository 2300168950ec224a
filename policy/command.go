package policy

// Command is a command to run.
type Command struct {
	Text      string `json:"text" jsonschema:"The command, without the sudo or pct exec that its route adds."`
	StdinSize int64  `json:"stdin_size" jsonschema:"The bytes on its standard input."`
	Foreign   bool   `json:"foreign" jsonschema:"Whether the machine's shell is not POSIX."`
	Address   string `json:"address" jsonschema:"The address that overrides the host's own, or empty."`
	Parsed    Script `json:"parsed" jsonschema:"Its structure, as a POSIX shell reads it."`
}

// Script is the structure of a command. Its lists are never nil.
type Script struct {
	Commands   []SimpleCommand `json:"commands" jsonschema:"Every simple command in the order written, those inside constructs and substitutions too."`
	Constructs []string        `json:"constructs" jsonschema:"The kinds of syntax used besides simple commands, pipes and lists, such as 'a loop' or 'a background job'."`
	Unparsed   string          `json:"unparsed" jsonschema:"Why the structure is unknown, or empty. If it is set, both lists are empty."`
}

// SimpleCommand is one program with its arguments. A word that the shell would
// expand appears as it was written; any other appears without its quoting.
type SimpleCommand struct {
	After       string     `json:"after" jsonschema:"The operator that joins it to the command before: |, && or ||. Empty if it starts a statement."`
	Program     string     `json:"program" jsonschema:"The first word, or empty if there is none."`
	Args        []string   `json:"args" jsonschema:"The words after the first."`
	Globs       []string   `json:"globs" jsonschema:"The words that the shell would replace with file names."`
	Expansions  []string   `json:"expansions" jsonschema:"The words in which bash, dash or zsh would expand or substitute anything else."`
	Assignments []string   `json:"assignments" jsonschema:"The variables that it sets, as NAME=value."`
	Redirects   []Redirect `json:"redirects" jsonschema:"Its redirections."`
}

// Redirect is one redirection.
type Redirect struct {
	Operator string `json:"operator" jsonschema:"The operator with its descriptor, such as >, 2> or 2>&."`
	Target   string `json:"target" jsonschema:"The file, descriptor or here-document delimiter."`
}
