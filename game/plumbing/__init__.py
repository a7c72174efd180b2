"""What any program needs: compilation, bits, random streams, errors, files and formats."""
