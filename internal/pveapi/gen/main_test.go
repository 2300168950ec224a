package main

import (
	"bytes"
	"os"
	"testing"

	"interlock/internal/testenv"
)

func TestTableIsCurrent(t *testing.T) {
	want, err := generate(testenv.Reference(t, "proxmox"))
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../table.txt")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("table.txt is out of date: run go generate ./internal/pveapi")
	}
}
