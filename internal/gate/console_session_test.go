package gate

import (
	"io"
	"strings"
	"testing"
)

func TestSideThatCannotBeWrittenToHasHungUp(t *testing.T) {
	type conn struct {
		io.Reader
		io.Writer
	}
	silent, open := io.Pipe()
	defer open.Close()
	reader, broken := io.Pipe()
	reader.Close()
	gone := conn{silent, broken}
	talking := func() conn { return conn{io.MultiReader(strings.NewReader("more"), silent), io.Discard} }

	if got := <-join(talking(), gone); !strings.HasPrefix(got, "Proxmox") {
		t.Errorf("when the screen has gone: %s", got)
	}
	if got := <-join(gone, talking()); !strings.HasPrefix(got, "The browser") {
		t.Errorf("when the viewer has gone: %s", got)
	}
}
