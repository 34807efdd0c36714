"""Cases over populations."""
