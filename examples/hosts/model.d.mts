export const url: string;
