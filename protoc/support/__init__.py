"""What every other package uses: errors, files, stored records, and limits."""
