/** In a script there is nothing to do afterwards: a user's clusters end with the lab that they are in. */
export function afterAll() {}
