package policy

// Command is a command to run.
type Command struct {
	Text      string `json:"text" jsonschema:"The command, without the sudo or pct exec that its route adds."`
	StdinSize int64  `json:"stdin_size" jsonschema:"The bytes on its standard input."`
	Foreign   bool   `json:"foreign" jsonschema:"Whether the machine's shell is not POSIX."`
	Address   string `json:"address" jsonschema:"The address that overrides the host's own, or empty."`
	Parsed    Script `json:"parsed" jsonschema:"Its structure, as a POSIX shell reads it."`
}

// Script is the structure of a command.
type Script struct{}
