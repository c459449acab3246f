"""Cases from and to other tools' files."""
