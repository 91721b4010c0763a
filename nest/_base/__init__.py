"""What every layer needs: errors, their wording, and telling types apart by name."""
